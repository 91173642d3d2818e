kind: task
name: region-detection
description: >-
  Layout analysis as object detection (COCO): find the regions of a page, such as text, tables and figures. Write a JSON
  list of {"category_id": 1, "bbox": [left, top, width, height], "score": 0.9}, in pixels. A "category_name" may stand
  for the id. A result file for a whole split also gives each detection's "image_id" or "file_name".
arguments: in.jpg out.json
inputs:
  image: {file: in.jpg, formats: [png]}
outputs: {detections: out.json}
results: {format: coco}
allow_missing: true
limits: {cpus: 1, memory: 8g, timeout_seconds: 900}
evaluator: region-detection
wiring: {truth: dataset.truth, prediction: method.detections}
rank: {metric: map, better: higher}
