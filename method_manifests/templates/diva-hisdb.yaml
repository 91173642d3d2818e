# Hosts the three tasks of the ICDAR2017 HisDoc competition on DIVA-HisDB (Simistira et al., ICFHR 2016).
#
# 1. Unpack the archives into one folder, each private one into a folder of its own name, and copy this file there.
# 2. In that folder, make the region files that the methods of Tasks 2 and 3 receive:
#        diva truth region . -o regions
#    DIVA-HisDB has region files for the private split only. This makes them for every split, from the PAGE truth.
#    To hand out the published ones instead, point the second `region` pattern at them.
# 3. Set `closes`, count the pages with `diva add --dry-run diva-hisdb.yaml`, and register with `diva add`.
kind: dataset
name: diva-hisdb
sources:
  - files:
      image: "{group}/img/{split}/{item}.jpg"
      pixel_truth: "{group}/pixel-level-gt/{split}/{item}.png"
      page_truth: "{group}/PAGE-gt/{split}/{item}.xml"
      region: "regions/{group}/PAGE-gt/{split}/{item}.xml"
  - split: private-test
    files:
      image: "img-{group}-privateTest/{group}/{item}.jpg"
      pixel_truth: "pixel-level-gt-{group}-privateTest/{group}/{item}_gt.png"
      page_truth: "PAGE-gt-{group}-privateTest/{group}/{item}_gt.xml"
      region: "regions/PAGE-gt-{group}-privateTest/{group}/{item}_gt.xml"
# The public and the private archives spell two manuscripts differently.
groups: {CS18: CSG18, CS863: CSG863}
public: [training, validation, public-test]
---
kind: competition
name: hisdoc-2017
title: Layout analysis for challenging medieval manuscripts
description: The three tasks of the ICDAR2017 HisDoc competition, scored overall and for each manuscript.
dataset: diva-hisdb
tasks: [hisdoc-layout, hisdoc-baselines, hisdoc-lines]
phases:
  - {name: practice, split: public-test}
  - name: final
    split: private-test
    closes: "2027-06-25T23:59:00+02:00"
    per_team: 2
    run: by-organizer
    results: on-release
