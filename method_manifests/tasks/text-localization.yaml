kind: task
name: text-localization
description: >-
  Text detection, or word segmentation: find the words on a page. Write a line left,top,right,bottom,score for each, in
  pixels, or its four corners as x1,y1,x2,y2,x3,y3,x4,y4,score.
arguments: in.jpg out.txt
inputs: {image: in.jpg}
outputs: {detections: out.txt}
allow_missing: true
limits: {cpus: 1, memory: 4g, timeout_seconds: 900}
evaluator: text-localization
options: {iou_threshold: 0.5}
wiring: {truth: dataset.truth, prediction: method.detections}
rank: {metric: ap, better: higher}
