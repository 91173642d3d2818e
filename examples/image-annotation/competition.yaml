kind: dataset
name: synthetic-radiographs
description: Synthetic images of 57 classes, laid out as ImageCLEF 2005 distributed its radiographs.
sources:
  - split: training
    files:
      image: "Train{class}/{item}.png"        # what {class} matches becomes the item's file `class`
  - split: practice
    files:
      image: "practice/{item}.png"
    tables:
      class: {path: practice-classes.txt, format: lines}
  - split: test
    files:
      image: "test/{item}.png"
    tables:
      class: {path: test-classes.txt, format: lines}
public: [training, practice]
inputs_public: [test]
---
kind: competition
name: image-annotation-example
title: Image annotation on synthetic radiographs
dataset: synthetic-radiographs
tasks: [image-annotation]
phases:
  - {name: practice, split: practice, ways: [image, results, online], modes: [item, set]}
  - {name: final, split: test, ways: [image, results], modes: [item, set], run: by-organizer, results: on-release}
