name: threshold-layout
description: >-
  A naive method to compare with, by binarization. Every pixel darker than one threshold for the whole image is main
  text.
image: diva/methods
task: hisdoc-layout
command: python3 -m diva_methods.threshold_layout in.jpg out.png
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
