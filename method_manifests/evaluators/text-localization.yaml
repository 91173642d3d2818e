kind: evaluator
name: text-localization
description: >-
  Scores word boxes by average precision, with don't-care boxes, by the rules of the ICDAR 2017 Robust Reading
  challenge on COCO-Text.
image: diva/evaluators
mode: set
checks_results: true
command: >-
  python3 -m diva_evaluators run text-localization truth={truth} prediction={prediction}
  iou_threshold={iou_threshold} report={report}
inputs:
  truth: {file: truth.txt, formats: [zip], description: "Lines of left,top,right,bottom,transcription."}
  prediction: {file: prediction.txt, formats: [zip], description: "Lines of left,top,right,bottom,score."}
  iou_threshold:
    type: number
    default: 0.5
    min: 0
    max: 1
    description: The intersection over union that a hit must exceed.
outputs:
  report: report.json
limits: {cpus: 2, memory: 2g, timeout_seconds: 900}
