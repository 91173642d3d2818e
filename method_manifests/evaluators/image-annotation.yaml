kind: evaluator
name: image-annotation
description: >-
  Scores image classification by its error rate, from the confidence files of ImageCLEF 2005's automatic annotation task.
  It was checked only against the task's description.
image: diva/evaluators
mode: set
checks_results: true
command: >-
  python3 -m diva_evaluators run image-annotation truth={truth} prediction={prediction} classes={classes}
  report={report}
inputs:
  truth: {file: truth.txt, formats: [zip], description: A line for each image with its number and its class.}
  prediction: {file: prediction.txt, formats: [zip], description: A line for each image with its number and confidences.}
  classes: {type: integer, default: 57, min: 1, description: The number of classes.}
limits: {cpus: 1, memory: 2g, timeout_seconds: 900, output: 1g}
