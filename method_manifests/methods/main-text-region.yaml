name: main-text-region
description: >-
  Draws a box around each column of main text in a label image, such as layout analysis gives. The result is the PAGE
  XML region file that the methods for baselines and lines take.
image: diva/methods
command: python3 -m diva_methods.main_text_region layout.png region.xml
inputs:
  layout: {file: layout.png, classes: {1: Background, 2: Comment, 4: Decoration, 8: Main text}}
outputs:
  region: region.xml
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
