name: colour-layout
description: >-
  A naive method to compare with. Red pixels are decoration, and other dark ones are main text. It needs a colour
  scan, and fails on a grey one.
image: diva/methods
task: hisdoc-layout
command: python3 -m diva_methods.colour_layout in.jpg out.png
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
