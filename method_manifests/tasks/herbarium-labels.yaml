kind: task
name: herbarium-labels
description: >-
  Text recognition (OCR or HTR) by field: transcribe a herbarium sheet's institutional label. Write a CSV file with a
  header and one row, in the columns family, genus, species, infrasp_taxon, authority, collector_number, collector,
  locality, geolocation, year, month, day and, if you like, label_classification.
arguments: in.jpg out.csv
inputs: {image: in.jpg}
outputs: {transcription: out.csv}
results: {format: csv}
limits: {cpus: 1, memory: 8g, timeout_seconds: 900}
evaluator: herbarium-labels
wiring: {truth: dataset.label, prediction: method.transcription}
rank: {metric: mean_similarity, better: higher, per: group}
