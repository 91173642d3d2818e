name: component-words
description: >-
  Finds words as connected components of ink, after closing the gaps between letters. It expects dark, level text of
  about one size.
image: diva/methods
task: text-localization
command: python3 -m diva_methods.component_words
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
