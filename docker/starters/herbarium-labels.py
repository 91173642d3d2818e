"""Leaves every field of the label empty. Replace `transcribe` with your own method."""

import csv
import sys
from pathlib import Path

FIELDS = ["family", "genus", "species", "infrasp_taxon", "authority", "collector_number", "collector"]
FIELDS += ["locality", "geolocation", "year", "month", "day"]


def transcribe(image: Path) -> dict[str, str]:
    return dict.fromkeys(FIELDS, "")


image, result = map(Path, sys.argv[1:])
with result.open("w", newline="", encoding="utf-8") as file:
    csv.writer(file).writerows([FIELDS, map(transcribe(image).get, FIELDS)])
