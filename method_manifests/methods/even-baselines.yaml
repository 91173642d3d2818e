name: even-baselines
description: >-
  A naive method to compare with. It cuts the region into equal bands, and draws a level baseline across each.
image: diva/methods
task: hisdoc-baselines
command: python3 -m diva_methods.even_lines in.jpg in.xml out.xml
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
