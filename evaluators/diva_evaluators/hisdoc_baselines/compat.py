"""`diva compat hisdoc-baselines`: the flags, report and files of the Transkribus baseline evaluation scheme."""

import argparse
import sys
from datetime import datetime
from functools import partial
from pathlib import Path

from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.hisdoc_baselines.comparison import as_truth, compare, fixed_tolerances
from diva_evaluators.hisdoc_baselines.compat_report import Row, format_report
from diva_evaluators.hisdoc_baselines.files import read_baselines
from diva_evaluators.hisdoc_baselines.pictures import write_svg
from diva_evaluators.official_flags import FlagParser
from diva_evaluators.parallel import parallel_map
from diva_evaluators.text_files import read_text


def main(argv: list[str]) -> int:
    _run(_parser().parse_intermixed_args(argv))
    return 0


def _parser() -> FlagParser:
    parser = FlagParser(
        prog="diva compat hisdoc-baselines",
        description="Scores baselines as the Transkribus baseline evaluation scheme does.",
        allow_abbrev=False,
    )
    parser.add_argument("truth", help="a .xml or .txt file, or a .lst file that lists them")
    parser.add_argument("hypothesis", help="the same; lists pair by position")
    parser.add_argument("-minT", type=int, metavar="A", help="with -maxT, average over the fixed tolerances A to B")
    parser.add_argument("-maxT", type=int, metavar="B")
    parser.add_argument("-r", action="store_true", help="score only the lines that touch a region of the truth")
    parser.add_argument("-tTF", type=float, default=-1, metavar="X", help="count the lines that score at least X")
    parser.add_argument("-no_s", action="store_true", help="do not save the report as evaluation_DATE.txt")
    parser.add_argument("-i", metavar="IMAGE", help="the first page's image, for -s")
    parser.add_argument("-s", action="store_true", help="with -i, draw the first page's lines into plausi.svg")
    parser.add_argument("-t", "-tol", dest="charts", action="store_true", help="accepted; no chart window opens")
    return parser


def _run(flags: argparse.Namespace) -> None:
    fixed = fixed_tolerances(flags.minT, flags.maxT)
    pairs = _pairs(flags.truth, flags.hypothesis)
    rows = parallel_map(partial(_row, region_filter=flags.r, fixed=fixed), pairs)
    for row in rows:
        for warning in row.warnings:
            print(f"Warning: {row.truth}, {row.prediction}: {warning}", file=sys.stderr)
        for failure in row.failures:
            print(f"Warning: LEFT OUT of the means, so do not rank this result: {failure}", file=sys.stderr)
    now = datetime.now()
    report = format_report(flags.truth, flags.hypothesis, rows, flags.tTF, now)
    print(report, end="")
    if not flags.no_s:
        Path(f"evaluation_{now:%Y_%m_%d_at_%H_%M_%S}.txt").write_text(report, encoding="utf-8")
    if flags.i and flags.s and rows and rows[0].score:
        truth, hypothesis = (read_baselines(Path(name)).lines for name in pairs[0])
        write_svg(truth, hypothesis, Path(flags.i), Path("plausi.svg"))
    elif flags.i or flags.charts:
        command = "diva evaluate hisdoc-baselines truth=FILE prediction=FILE --pictures DIR"
        print(f"No window opens. For a page's pictures, run: {command}", file=sys.stderr)


def _pairs(truth: str, hypothesis: str) -> list[tuple[str, str]]:
    are_lists = [name.lower().endswith(".lst") for name in (truth, hypothesis)]
    if not any(are_lists):
        return [(truth, hypothesis)]
    if not all(are_lists):
        raise BadUsage("Either both arguments are .lst files, or neither is.")
    truths, hypotheses = (
        [row.strip() for row in read_text(Path(name)).split("\n") if row.strip()] for name in (truth, hypothesis)
    )
    if len(truths) != len(hypotheses):
        raise BadUsage(
            f"The lists differ in length: {truth} names {len(truths)} files, {hypothesis} {len(hypotheses)}."
        )
    return list(zip(truths, hypotheses, strict=True))


def _row(pair: tuple[str, str], *, region_filter: bool, fixed: range | None) -> Row:
    """A file that fails to load gives an X row. Truth that loads but cannot be scored ends the run."""
    loaded, failures = [], []
    for name in pair:
        try:
            loaded.append(read_baselines(Path(name), official=True))
        except BadFile as error:
            failures.append(BadFile(name, error.cause))
    if failures:
        return Row(*pair, failures=failures)
    truth = as_truth(loaded[0])
    try:
        comparison = compare(truth, loaded[1], region_filter=region_filter, fixed=fixed)
    except BadFile as error:
        return Row(*pair, failures=[BadFile(pair[1], error.cause)])
    return Row(*pair, score=comparison.score, warnings=comparison.warnings)
