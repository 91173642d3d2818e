kind: evaluator
name: hisdoc-layout
description: >-
  Scores pixel layout analysis (background, comment, decoration, main text) by the mean intersection over union of the
  classes, with the figures of the DIVA Layout Analysis Evaluator.
citation: >-
  The measure is that of the DIVA Layout Analysis Evaluator (github.com/DIVA-DIA/DIVA_Layout_Analysis_Evaluator),
  which scored the ICDAR2017 HisDoc competition. Its data is DIVA-HisDB, by F. Simistira, M. Seuret, N. Eichenberger,
  A. Garz, M. Liwicki and R. Ingold, ICFHR 2016, pp. 471-476.
image: diva/evaluators
mode: set
checks_results: true
checks_against: [image]
command: >-
  python3 -m diva_evaluators run hisdoc-layout truth={truth} prediction={prediction} image={image} rules={rules}
  draw={draw} report={report} pictures={pictures}
inputs:
  truth: {file: truth.png, formats: [zip], description: The true pixel labels.}
  prediction: {file: prediction.png, formats: [zip], description: The predicted pixel labels.}
  image:
    file: page.jpg
    formats: [png, tif, zip]
    optional: true
    description: The page, to draw the errors over.
  rules:
    type: choice
    choices: ["2017", "2019"]
    default: "2017"
    description: The official tool's version. 2019 counts only the classes up to the truth's highest.
  draw: {type: boolean, default: false, description: Whether to draw the error pictures.}
outputs:
  report: report.json
  pictures: {type: folder, file: pictures, optional: true}
limits: {cpus: 2, memory: 2g, timeout_seconds: 900, output: 1g}
