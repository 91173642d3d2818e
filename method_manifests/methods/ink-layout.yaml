name: ink-layout
description: >-
  Labels each pixel of a manuscript page as background, main text, comment or decoration, by classical image
  processing. Evenly spaced lines in the largest hand are main text, in one column or several. Red ink and large
  initials are decoration, and other writing is comment.
image: diva/methods
task: hisdoc-layout
command: python3 -m diva_methods.ink_layout in.jpg out.png --window {window}
inputs:
  window:
    type: integer
    default: 51
    min: 3
    max: 301
    description: A width that no pen stroke reaches, in pixels of the page scaled to 2400 on its longer side.
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
