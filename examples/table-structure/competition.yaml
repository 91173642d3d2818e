kind: dataset
name: synthetic-tables
description: Synthetic pages with tables, word boxes and T-Truth ground truth.
root: data
sources:
  - files:
      image: "{split}/images/{item}.png"
      words: "{split}/words/{item}.xml"
      truth: "{split}/gt/{item}.xml"
public: [training]
# Entrants who hand in result files need the test pages. Their truth stays hidden.
inputs_public: [test]
---
kind: competition
name: table-structure-example
title: Table structure on synthetic pages
dataset: synthetic-tables
tasks: [table-structure]
phases:
  - {name: practice, split: training, ways: [image, results]}
  - {name: final, split: test, ways: [image, results], per_team: 3}
