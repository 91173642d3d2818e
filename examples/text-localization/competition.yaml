kind: dataset
name: synthetic-words
description: Synthetic printed pages with a box for each word.
root: data
sources:
  - files:
      image: "{split}/images/{item}.jpg"
      truth: "{split}/gt/{item}.txt"
public: [training]
---
kind: competition
name: text-localization-example
title: Word localization on synthetic pages
dataset: synthetic-words
tasks: [text-localization]
phases:
  - {name: practice, split: training, ways: [image, results, online]}
  # Online entrants see the hidden pages one at a time, and never their truth.
  - {name: final, split: test, ways: [image, online], per_team: 3}
