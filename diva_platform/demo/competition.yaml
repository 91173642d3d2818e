kind: dataset
name: synthetic-manuscripts
description: Synthetic manuscript pages in three styles, with exact ground truth.
sources:
  - files:
      image: "{split}/{group}/image/{item}.jpg"
      pixel_truth: "{split}/{group}/pixel_truth/{item}.png"
      page_truth: "{split}/{group}/page_truth/{item}.xml"
      region: "{split}/{group}/region/{item}.xml"
public: [practice]
---
kind: competition
name: demo
title: Layout analysis of synthetic manuscripts
description: |
  Find the **main text**, the **glosses** and the **decorations** on a manuscript page, and then the main text's baselines and lines. The pages are synthetic, and the entrants are the [methods that come with the platform](/methods).

  ## What a method finds

  | Task | Finds | Writes |
  |---|---|---|
  | [hisdoc-layout](/competitions/demo/leaderboards/hisdoc-layout) | the classes of each pixel | a PNG of labels |
  | [hisdoc-baselines](/competitions/demo/leaderboards/hisdoc-baselines) | the baseline of each line | PAGE XML |
  | [hisdoc-lines](/competitions/demo/leaderboards/hisdoc-lines) | a polygon around each line | PAGE XML |

  ## Where to look

  1. Open a leaderboard, and see how far each score can be *trusted*.
  2. In the phase practice, choose an entry and then a page, to see its errors laid over the manuscript.
  3. Enter a method of your own in that phase, which is still open.
dataset: synthetic-manuscripts
tasks: [hisdoc-layout, hisdoc-baselines, hisdoc-lines]
phases:
  - {name: practice, split: practice, ways: [image, archive, results, online]}
  - {name: final, split: test, run: by-organizer}
