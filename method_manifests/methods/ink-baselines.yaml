name: ink-baselines
description: >-
  Finds the baseline of each line of the main text within a region, by classical image processing. It passes over
  glosses, which it tells by their smaller letters and their ink. Columns come in reading order.
image: diva/methods
task: hisdoc-baselines
command: python3 -m diva_methods.ink_baselines in.jpg in.xml out.xml
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
