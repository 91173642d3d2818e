kind: pipeline
name: scan-to-lines
description: >-
  Text line segmentation from a bare scan of a manuscript page: first layout analysis, then the main text's region, then
  the lines within it.
inputs:
  image: in.jpg
steps:
  - {name: layout, method: diva/ink-layout, wiring: {image: input.image}}
  - {name: region, method: diva/main-text-region, wiring: {layout: layout.layout}}
  - {name: lines, method: diva/ink-lines, wiring: {image: input.image, region: region.region}}
outputs:
  lines: lines.lines
publish: open-source
source: method_manifests/pipelines in the diva-platform repository
