"""The organizers' checker of confidence files."""

import sys
from collections.abc import Sequence
from pathlib import Path

from diva_evaluators.image_annotation import files, scoring
from diva_evaluators.official_flags import Flags


def main(argv: Sequence[str]) -> int:
    """Returns 0 for a clean run, and 1 for any other."""
    parser = Flags("diva compat image-annotation", description=__doc__)
    parser.add_argument("-c", dest="list", type=Path, required=True, help="lines of IMAGENO, or of IMAGENO CLASS")
    parser.add_argument("confidences", metavar="CONFIDENCES", type=Path, help="lines of IMAGENO and its confidences")
    parser.add_argument("--classes", type=int, default=scoring.DEFAULT_CLASSES, help="default: %(default)s")
    arguments = parser.parse_args(argv)
    if arguments.classes < 1:
        parser.error("--classes must be at least 1")
    listed = files.read_list(arguments.list, arguments.classes)
    run = files.read_run(arguments.confidences, arguments.classes)
    for image, predicted in run.predictions.items():
        print(image, predicted)
    # Where both streams go to one file, the summary must still come last.
    sys.stdout.flush()
    complaints = scoring.complaints(listed, run)
    for complaint in complaints:
        print(complaint, file=sys.stderr)
    answers = list(scoring.answers_of(listed, run).values())
    figures = scoring.figures(answers, len(scoring.illegal_images(listed, run)))
    counts = (f"{name}: {figures[name]}" for name in ("classified", "wrong", "correct", "illegal", "missing"))
    print("ER:", figures["error_rate"] or 0.0, *counts)
    return 1 if complaints else 0
