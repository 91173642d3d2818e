kind: task
name: table-structure
description: >-
  Table detection and structure recognition: find the tables on a scanned page and cut them into cells. The page comes
  with its word boxes, whose y runs up from the bottom edge. Write the cells as T-Truth XML, with y running down.
arguments: in.png words.xml out.xml
inputs: {image: in.png, words: words.xml}
outputs: {tables: out.xml}
limits: {cpus: 1, memory: 4g, timeout_seconds: 900}
evaluator: table-structure
wiring: {image: dataset.image, words: dataset.words, truth: dataset.truth, prediction: method.tables}
rank: {metric: cell_f_measure, better: higher}
