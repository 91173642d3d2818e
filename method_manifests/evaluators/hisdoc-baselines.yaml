kind: evaluator
name: hisdoc-baselines
description: >-
  Scores detected baselines by how much of them lies near the true ones and the other way round, with the figures of
  the Transkribus baseline evaluation scheme.
citation: >-
  T. Grüning, R. Labahn, M. Diem, F. Kleber and S. Fiel, "READ-BAD: A New Dataset and Evaluation Scheme for Baseline
  Detection in Archival Documents", arXiv 1705.03311.
image: diva/evaluators
mode: set
checks_results: true
checks_against: [image]
command: >-
  python3 -m diva_evaluators run hisdoc-baselines truth={truth} prediction={prediction} image={image}
  region_filter={region_filter} truth_region={truth_region} min_tolerance={min_tolerance}
  max_tolerance={max_tolerance} draw={draw} report={report} pictures={pictures}
inputs:
  truth: {file: truth.xml, formats: [txt, zip], description: "The true baselines, as PAGE XML or rows of points."}
  prediction: {file: prediction.xml, formats: [txt, zip], description: The predicted baselines.}
  image:
    file: page.jpg
    formats: [png, tif, zip]
    optional: true
    description: The page, to draw the errors over.
  region_filter:
    type: boolean
    default: false
    description: Whether to score only the predicted lines that touch a true region.
  truth_region:
    type: text
    optional: true
    description: Keeps only the true lines of the region with this id.
  min_tolerance:
    type: integer
    optional: true
    min: -1
    max: 250
    description: With max_tolerance, fixed tolerances in pixels to average over.
  max_tolerance:
    type: integer
    optional: true
    min: -1
    max: 250
    description: Without these two, or with -1, each true line has its own.
  draw: {type: boolean, default: false, description: Whether to draw the error pictures.}
outputs:
  report: report.json
  pictures: {type: folder, file: pictures, optional: true}
limits: {cpus: 2, memory: 2g, timeout_seconds: 900, output: 1g}
