name: nearest-neighbour
description: >-
  Gives each radiograph the class of the nearest training image, by Euclidean distance at 32×32 pixels.
image: diva/methods
task: image-annotation
mode: set
command: python3 -m diva_methods.nearest_neighbour
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
