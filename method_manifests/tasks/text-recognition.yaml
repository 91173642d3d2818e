kind: task
name: text-recognition
description: >-
  Text recognition (OCR or HTR): transcribe the image of a page or of a line. Write its lines in reading order, as
  plain text in UTF-8, as PAGE XML or as ALTO.
arguments: in.png out.txt
inputs:
  image: {file: in.png, formats: [jpg]}
outputs:
  text: {file: out.txt, formats: [xml]}
results: {format: texts}
limits: {cpus: 1, memory: 8g, timeout_seconds: 900}
evaluator: text-recognition
wiring: {truth: dataset.truth, prediction: method.text}
rank: {metric: cer, better: lower}
