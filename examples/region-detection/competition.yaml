kind: dataset
name: synthetic-regions
description: Synthetic article pages, with a COCO file of their titles, texts, tables and figures for each split.
root: data
sources:
  - files:
      image: "{split}/{item}.jpg"
    tables:
      truth: {path: "annotations/instances_{split}.json", format: coco}
public: [val]
inputs_public: [test]                 # the pages, and their ids and classes, but no annotation
---
kind: competition
name: region-detection-example
title: Region detection on synthetic pages
description: The classes are 1 (text), 2 (title), 3 (table) and 4 (figure).
dataset: synthetic-regions
tasks: [region-detection]
phases:
  - {name: practice, split: val, ways: [image, archive, results, online], modes: [item, set]}
  - {name: final, split: test, ways: [image, archive, results], modes: [item, set], per_team: 3}
