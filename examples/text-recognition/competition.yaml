kind: dataset
name: synthetic-print
description: Synthetic printed pages, with their text as PAGE XML.
root: pages
sources:
  - files:
      image: "{split}/images/{item}.png"
      truth: "{split}/truth/{item}.xml"
public: [practice]
inputs_public: [test]
---
kind: competition
name: text-recognition-example
title: Text recognition on synthetic pages
dataset: synthetic-print
tasks: [text-recognition]
phases:
  - {name: practice, split: practice, ways: [image, archive, results, online], modes: [item, set]}
  - {name: final, split: test, ways: [image, archive, results], modes: [item, set], run: by-organizer, results: on-release}
---
kind: dataset
name: synthetic-print-lines
description: The lines of the synthetic pages, with one table of names and texts for each split.
root: lines
sources:
  - files:
      image: "{split}/images/{item}.png"
    tables:
      truth: {path: "{split}/truth.tsv", format: texts}
public: [practice]
inputs_public: [test]
---
kind: competition
name: line-recognition-example
title: Text recognition on synthetic lines
dataset: synthetic-print-lines
tasks: [text-recognition]
phases:
  - {name: practice, split: practice, ways: [image, archive, results, online], modes: [item, set]}
  - {name: final, split: test, ways: [image, archive, results], modes: [item, set], run: by-organizer, results: on-release}
