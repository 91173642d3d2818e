kind: task
name: hisdoc-baselines
description: >-
  Baseline detection: find the baseline of each line of the main text (ICDAR2017 HisDoc, Task 2). The page comes with a
  PAGE XML file that holds the main text's region. Write PAGE XML with a TextLine and its Baseline for each line, and
  none for glosses.
arguments: in.jpg in.xml out.xml
inputs: {image: in.jpg, region: in.xml}
outputs: {baselines: out.xml}
limits: {cpus: 1, memory: 8g, timeout_seconds: 900}
evaluator: hisdoc-baselines
options: {truth_region: region_textline}
wiring: {truth: dataset.page_truth, prediction: method.baselines}
rank: {metric: f_measure, better: higher}
