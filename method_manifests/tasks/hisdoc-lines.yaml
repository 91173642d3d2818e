kind: task
name: hisdoc-lines
description: >-
  Text line segmentation: outline each line of a manuscript page's main text (ICDAR2017 HisDoc, Task 3). The input XML
  holds the main text's region. Write PAGE XML with a TextLine for each line, directly in the TextRegion whose id is
  region_textline.
arguments: in.jpg in.xml out.xml
inputs: {image: in.jpg, region: in.xml}
outputs: {lines: out.xml}
limits: {cpus: 1, memory: 8g, timeout_seconds: 900}
evaluator: hisdoc-lines
options: {rules: 2017, threshold: 0.75}
wiring: {pixel_truth: dataset.pixel_truth, truth: dataset.page_truth, prediction: method.lines}
rank: {metric: line_iu, better: higher}
