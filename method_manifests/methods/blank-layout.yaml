name: blank-layout
description: >-
  Labels every pixel as background. Its score is the one that any layout method must beat.
image: diva/methods
task: hisdoc-layout
command: python3 -m diva_methods.blank_layout in.jpg out.png
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
