name: ink-baselines
description: >-
  Finds a straight baseline for each line of the main text within a region, by classical image processing. It passes
  over glosses, whose pen is finer and which keep to no even spacing. It expects one column in a region.
image: diva/methods
task: hisdoc-baselines
command: python3 -m diva_methods.ink_baselines in.jpg in.xml out.xml
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
