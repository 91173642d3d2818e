"""hisdoc-layout and hisdoc-lines on real pages, as whole processes."""

import json
import sys

from benchmarks.measure import DIVA, by_turns, process, reference_data, show

_DECODE = """
import sys, pyvips
for path in sys.argv[1:]:
    pyvips.Image.new_from_file(path, access="sequential").avg()
"""
_LINES_TARGET_SECONDS = {"01-perfect": 0.75, "13-real-method-csg863": 1}


def run() -> None:
    if not (data := reference_data("hisdoc")):
        return
    for name in ("03-shifted", "09-simple-method"):
        folder = data / "layout" / name
        case = json.loads((folder / "expected.json").read_text())
        truth, prediction = folder / case["gt_image"], folder / case["prediction"]
        decoding, cost = by_turns(
            [sys.executable, "-c", _DECODE, truth, prediction],
            [DIVA, "evaluate", "hisdoc-layout", f"truth={truth}", f"prediction={prediction}"],
            repeats=9,
        )
        show(f"layout {name}: decoding both 4872×6496 PNGs", decoding.seconds, "s")
        show(f"layout {name}: scoring, against decoding", cost.seconds / decoding.seconds, "times", at_most=1.6)
        show(f"layout {name}: the same in CPU time", cost.cpu_seconds / decoding.cpu_seconds, "times")
        show(f"layout {name}: memory", cost.megabytes, "MB", at_most=250)
    for name, target_seconds in _LINES_TARGET_SECONDS.items():
        folder = data / "lines" / name
        case = json.loads((folder / "expected.json").read_text())
        keys = {"pixel_truth": "gt_image", "truth": "gt_xml", "prediction": "prediction"}
        cost = process(
            DIVA, "evaluate", "hisdoc-lines", *(f"{port}={folder / case[key]}" for port, key in keys.items())
        )
        show(f"lines {name}", cost.seconds, "s", at_most=target_seconds)
        show(f"lines {name}: memory", cost.megabytes, "MB", at_most=250)
