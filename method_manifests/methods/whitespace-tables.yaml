name: whitespace-tables
description: >-
  Takes runs of text lines with wide gaps for tables, and parts their columns at the gaps. It finds no spanning cells,
  and mistakes text set in two columns for a table.
image: diva/methods
task: table-structure
command: python3 -m diva_methods.whitespace_tables
publish: open-source
source: docker/methods/diva_methods in the diva-platform repository
