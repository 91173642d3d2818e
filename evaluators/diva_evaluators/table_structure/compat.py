"""The command lines of T-Truth's two scripts."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.evaluation import evaluate_paths
from diva_evaluators.measure import PREDICTION, TRUTH
from diva_evaluators.official_flags import FlagParser
from diva_evaluators.pairing import files_below
from diva_evaluators.scoring import NO_PREDICTION
from diva_evaluators.table_structure import painted_files
from diva_evaluators.table_structure.measure import TableStructure
from diva_evaluators.table_structure.painting import Page
from diva_evaluators.table_structure.segments import LEVELS, Counts
from diva_evaluators.table_structure.xml_files import read_tables

# By page and level; None for a page without a result.
_Rows = dict[str, dict[str, tuple[object, ...]] | None]


class _Scripts(TableStructure):
    official = True


def main(argv: list[str]) -> int:
    parser = FlagParser(prog="diva compat table-structure", description=__doc__)
    scripts = parser.add_subparsers(required=True)
    paint = scripts.add_parser("paint_segments", aliases=["paint_segments.sh"], help="write a PNG of the colours")
    for name in ("image", "output", "tables", "words"):
        paint.add_argument(name, type=Path)
    paint.set_defaults(run=_paint)
    score = scripts.add_parser("segment_evaluation", aliases=["segment_evaluation.sh"], help="write the .out files")
    score.add_argument("folder", type=Path, nargs="?", default="evaluation", help="holds gt/ and result/")
    score.add_argument("-o", type=Path, default=".", metavar="OUT", help="where to write the .out files")
    score.set_defaults(run=_evaluate)
    flags = parser.parse_args(argv)
    flags.run(flags)
    return 0


def _paint(flags: argparse.Namespace) -> None:
    page, tables = Page.read(flags.image, flags.words, None), read_tables(flags.tables, "table file", official=True)
    painted_files.write(flags.output, page, page.colours(flags.tables, tables))
    _warn([*page.warnings, *tables.warnings])


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def _evaluate(flags: argparse.Namespace) -> None:
    rows = _from_xml(flags.folder) if (flags.folder / "words").is_dir() else _from_painted(flags.folder)
    lines: dict[str, list[str]] = {level: [] for level in LEVELS}
    for name, page in sorted(rows.items()):
        if page is None:
            print(f"{name} has no result, and is skipped as T-Truth skips it.", file=sys.stderr)
        for level, counts in (page or {}).items():
            lines[level].append("".join(f"{value};" for value in (name, name, *counts)) + "\n")
    flags.o.mkdir(parents=True, exist_ok=True)
    for level in LEVELS:
        (flags.o / f"unlv_tables_eval_{level}.out").write_text("".join(lines[level]), encoding="utf-8")


def _from_xml(folder: Path) -> _Rows:
    inputs = {"image": "images", "words": "words", TRUTH: "gt", PREDICTION: "result"}
    rows: _Rows = {}
    report = evaluate_paths(_Scripts(), {port: folder / name for port, name in inputs.items()}, may_be_empty=True)
    for item in report["items"]:
        if (error := item.get("error")) and error != NO_PREDICTION:
            raise BadFile(folder / "result", error)
        counts = {level: tuple(item["metrics"][f"{level}_{name}"] for name in Counts._fields) for level in LEVELS}
        rows[f"{item['id']}.png"] = None if error else {**counts}
    _warn(warning for warning in report["warnings"] if not warning.endswith(NO_PREDICTION))
    return rows


def _from_painted(folder: Path) -> _Rows:
    results = files_below(folder / "result")
    truth = {name: path for name, path in files_below(folder / "gt").items() if name.lower().endswith(".png")}
    if not truth:
        raise BadFile(folder, "It holds neither painted PNGs in gt/, nor images/ and words/ to score XML files by.")
    return {
        name: {**painted_files.compare(path, results[name]).counts()} if name in results else None
        for name, path in truth.items()
    }
