"""Holds the files of single pages, as containers write them, to the limit of one file for the whole split."""

from collections.abc import Mapping
from pathlib import Path

from diva_evaluators.region_detection.coco_files import MAX_PAGE_BYTES
from diva_evaluators.region_detection.cutting import MAX_REGIONS

_SHORTEST_DETECTION = len('{"category":1,"bbox":[0,0,1,1]}')


def over_limit(predictions: Mapping[str, Path]) -> dict[str, str]:
    """Returns the fullest pages, without which the rest is within the limit."""
    sizes = {item: path.stat().st_size for item, path in predictions.items()}
    if sum(sizes.values()) <= MAX_REGIONS * _SHORTEST_DETECTION:
        return {}
    # A larger file is refused when it is read.
    counts = {item: _count(predictions[item]) for item, size in sizes.items() if size <= MAX_PAGE_BYTES}
    total = left = sum(counts.values())
    reasons = {}
    for item in sorted(counts, key=lambda item: (-counts[item], item)):
        if left > MAX_REGIONS:
            left -= counts[item]
            reasons[item] = (
                f"All pages together have {total:,} detections, and the limit is {MAX_REGIONS:,}, so the fullest "
                f"pages fail. Write only each page's best {MAX_REGIONS // len(counts):,}."
            )
    return reasons


def _count(path: Path) -> int:
    """Parsing would take as long as scoring. Each detection has at least one of these keys."""
    content = path.read_bytes()
    return max(content.count(b'"bbox"'), content.count(b'"segmentation"'))
