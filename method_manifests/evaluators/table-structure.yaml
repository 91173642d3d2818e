kind: evaluator
name: table-structure
description: >-
  Scores the tables, rows, columns, cells and spans found on a page with the T-Truth measures: correct, partial,
  over-segmented, under-segmented, missed and false alarms.
citation: A. Shahab, F. Shafait, T. Kieninger and A. Dengel, DAS 2010, pp. 113-120, doi:10.1145/1815330.1815345.
image: diva/evaluators
mode: set
checks_results: true
command: >-
  python3 -m diva_evaluators run table-structure image={image} words={words} truth={truth} prediction={prediction}
  draw={draw} report={report} pictures={pictures}
inputs:
  image: {file: page.png, formats: [tif, jpg, zip], description: The page.}
  words: {file: words.xml, formats: [zip], description: The page's word boxes.}
  truth: {file: truth.xml, formats: [zip], description: The true cells.}
  prediction: {file: prediction.xml, formats: [zip], description: The predicted cells.}
  draw: {type: boolean, default: false, description: Whether to draw the error pictures.}
outputs:
  report: report.json
  pictures: {type: folder, file: pictures, optional: true}
limits: {cpus: 2, memory: 2g, timeout_seconds: 900, output: 1g}
