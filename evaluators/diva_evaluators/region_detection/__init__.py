"""Region detection, scored by the mean average precision of COCO."""
