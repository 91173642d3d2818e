kind: task
name: hisdoc-layout
description: >-
  Layout analysis, or page segmentation: label every pixel of a manuscript page (ICDAR2017 HisDoc, Task 1). Write a PNG
  of the page's size whose blue value is 1 for background, or the sum of 2 for comment, 4 for decoration and 8 for main
  text.
arguments: in.jpg out.png
inputs: {image: in.jpg}
outputs:
  layout: {file: out.png, classes: {1: Background, 2: Comment, 4: Decoration, 8: Main text}}
limits: {cpus: 1, memory: 8g, timeout_seconds: 900}
evaluator: hisdoc-layout
options: {rules: 2017}
wiring: {truth: dataset.pixel_truth, prediction: method.layout}
rank: {metric: mean_iu, better: higher}
