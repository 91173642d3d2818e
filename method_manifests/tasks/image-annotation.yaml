kind: task
name: image-annotation
description: >-
  Image classification: put each radiograph into one of 57 classes (ImageCLEF 2005). Write one line of 57 confidences,
  for classes 1 to 57. The folder `training` holds image/ITEM.png and class/ITEM.txt.
arguments: in.png training out.txt
inputs:
  image: in.png
  training: {type: folder, file: training}
outputs: {confidences: out.txt}
mounts: {training: training}
results: {format: lines}
limits: {cpus: 1, memory: 4g, timeout_seconds: 900}
evaluator: image-annotation
wiring: {truth: dataset.class, prediction: method.confidences}
rank: {metric: error_rate, better: lower}
