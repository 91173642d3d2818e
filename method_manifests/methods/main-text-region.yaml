name: main-text-region
description: >-
  Draws a box around the main text of a label image, such as a layout method writes. The result is the PAGE XML
  region file that the methods for baselines and lines take.
image: diva/methods
command: python3 -m diva_methods.main_text_region layout.png region.xml
inputs:
  layout: layout.png
outputs:
  region: region.xml
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
