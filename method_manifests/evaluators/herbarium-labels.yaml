kind: evaluator
name: herbarium-labels
description: >-
  Scores transcribed herbarium labels by the Gestalt similarity of twelve fields, as for the Hespi test datasets.
  It was checked only against the task's description.
image: diva/evaluators
mode: set
checks_results: true
command: >-
  python3 -m diva_evaluators run herbarium-labels truth={truth} prediction={prediction}
  case_sensitive={case_sensitive} report={report}
inputs:
  truth: {file: truth.csv, formats: [zip], description: A header and a row for each sheet.}
  prediction: {file: prediction.csv, formats: [zip], description: A header and a row for each sheet in the same order.}
  case_sensitive: {type: boolean, default: false, description: Whether upper and lower case differ.}
limits: {cpus: 1, memory: 2g, timeout_seconds: 900, output: 1g}
