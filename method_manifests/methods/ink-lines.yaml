name: ink-lines
description: >-
  Outlines each line of the main text within a region, by classical image processing, and gives its baseline too. It
  passes over glosses, which it tells by their smaller letters and their ink. Columns come in reading order.
image: diva/methods
task: hisdoc-lines
command: python3 -m diva_methods.ink_lines in.jpg in.xml out.xml
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
