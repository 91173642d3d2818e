kind: evaluator
name: hisdoc-lines
description: >-
  Scores text line segmentation by the share of lines whose outline holds the right ink, with the figures of the DIVA
  Line Segmentation Evaluator.
citation: >-
  The measure is that of the DIVA Line Segmentation Evaluator,
  which scored the ICDAR2017 HisDoc competition. Its data is DIVA-HisDB, by F. Simistira, M. Seuret, N. Eichenberger,
  A. Garz, M. Liwicki and R. Ingold, ICFHR 2016, pp. 471-476.
image: diva/evaluators
mode: set
checks_results: true
checks_against: [image]
command: >-
  python3 -m diva_evaluators run hisdoc-lines pixel_truth={pixel_truth} truth={truth} prediction={prediction}
  image={image} threshold={threshold} rules={rules} draw={draw} report={report} pictures={pictures}
inputs:
  pixel_truth: {file: truth.png, formats: [zip], description: "The true pixel labels, which say what is ink."}
  truth: {file: truth.xml, formats: [zip], description: "The true lines, as PAGE XML."}
  prediction: {file: prediction.xml, formats: [zip], description: "The predicted lines, as PAGE XML."}
  image:
    file: page.jpg
    formats: [png, tif, zip]
    optional: true
    description: The page, to draw the errors over.
  threshold:
    type: number
    default: 0.75
    min: 0
    max: 1
    description: The pixel precision and recall that a correct line reaches.
  rules:
    type: choice
    choices: ["2017", "2019"]
    default: "2017"
    description: The official tool's version. 2017 reads only the region region_textline, and 2019 every region.
  draw: {type: boolean, default: false, description: Whether to draw the error pictures.}
outputs:
  report: report.json
  pictures: {type: folder, file: pictures, optional: true}
limits: {cpus: 2, memory: 2g, timeout_seconds: 900, output: 1g}
