"""Scores an archive's entries as the server did, and compares the figures."""

import math
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from diva_evaluators import EVALUATORS, EvaluationError, orientation, registry
from diva_evaluators.file_names import to_local
from diva_evaluators.measure import PREDICTION, Measure
from diva_evaluators.scoring import Item, build_report, score_items
from diva_platform.cli.recomputing.reading import Archive
from diva_platform.cli.recomputing.truth import TruthFinder
from diva_platform.client.connection import Json
from diva_platform.competitions import ranking
from diva_platform.errors import Invalid
from diva_platform.files.archive_format import INDEX
from diva_platform.files.formats import safe_name
from diva_platform.manifests.model import TaskManifest
from diva_platform.manifests.wiring import dataset_files, wired_files
from diva_platform.runs.resampling import resamples

# Another processor or version of NumPy may add numbers up in another order.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Figure:
    name: str
    stored: float | None
    recomputed: float | None
    equal: bool


@dataclass
class Check:
    """Of one row of a leaderboard."""

    phase: str
    task: str
    team: str
    method: str
    submission: str
    group: str | None
    # The row's metrics, and each other figure that differs.
    figures: list[Figure] = field(default_factory=list)
    # How many figures were compared, with those of its interval, groups, classes and items.
    compared: int = 0
    # Why it could not be recomputed, or why equal figures prove nothing.
    problem: str | None = None

    @property
    def is_equal(self) -> bool:
        return not self.problem and all(figure.equal for figure in self.figures)


class Recomputation:
    def __init__(self, archive: Archive, truths: TruthFinder, scratch: Path) -> None:
        self._archive, self._truths, self._scratch = archive, truths, scratch
        self._split_items, self._manifest = cache(archive.items), cache(archive.manifest)

    def checks(self, phase: str | None, task: str | None) -> Iterator[Check]:
        leaderboard = cache(self._archive.leaderboard)
        listed = {entry["submission"] for entry in self._archive.index["entries"]}
        for name in self._archive.index["leaderboards"]:
            if strays := {row["submission"] for row in leaderboard(name)["entries"]} - listed:
                raise Invalid(f"{name} has the entry {min(strays)}, which {INDEX} does not list.")
        for entry in self._archive.index["entries"]:
            board = leaderboard(entry["leaderboard"])
            if phase not in (None, board["phase"]) or task not in (None, board["task"]):
                continue
            if not (rows := [row for row in board["entries"] if row["submission"] == entry["submission"]]):
                raise Invalid(f"{entry['leaderboard']} lacks the entry {entry['submission']}.")
            items = cache(self._archive.items)
            for row in rows:
                names = {key: entry[key] for key in ("team", "method", "submission")}
                check = Check(board["phase"], board["task"], group=row["group"], **names)
                try:
                    _require_recomputable(entry)
                    self._recompute(check, entry, row, items(entry["folder"]))
                except (Invalid, EvaluationError) as error:
                    check.problem = str(error)
                yield check

    def _recompute(self, check: Check, entry: Json, row: Json, results: list[Json]) -> None:
        task = cast(TaskManifest, self._manifest(entry["manifests"]["task"], "task"))
        kind = registry.measure_class(entry["evaluator"]["name"])
        defaults = {name: value for name, value in entry["evaluator"]["defaults"].items() if name != "draw"}
        measure = kind(**defaults | {name: value for name, value in task.options.items() if name != "draw"})

        def ranked(items: list[Json]) -> list[Json]:
            return [one for one in items if not task.rank.is_per_group or one["group"] == row["group"]]

        results, expected = ranked(results), ranked(self._split_items(entry["split"]))
        if not results or [one["item"] for one in results] != [one["item"] for one in expected]:
            raise Invalid("The entry's items are not those of its split.")
        truths = {
            name: self._truths.find(entry["split"], entry["manifests"]["dataset"], name)
            for name in sorted(dataset_files(task))
        }
        if others := [name for name, truth in truths.items() if not truth.is_pinned]:
            check.problem = (
                f"The given {' and '.join(others)} is not the truth that this score was made with: the bytes of its "
                f"files differ from those of {entry['manifests']['dataset']}."
            )
        with TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            items: list[Item] = []
            for one in results:
                of_item = {
                    name: truth.by_item[one["item"]] for name, truth in truths.items() if one["item"] in truth.by_item
                }
                outputs = {port: self._archive.path(name) for port, name in one["files"].items()}
                files = _staged(
                    measure, one["item"], wired_files(task, of_item, outputs), Path(folder, str(len(items)))
                )
                items.append(Item(one["item"], files, one["group"], one["failure"]))
            with orientation.as_stored(self._archive.split(entry["split"])["as_stored"]):
                recomputed = _figures(measure, items, task.rank.metric)
        _compare(check, row, results, recomputed, task.rank.metric)


def _require_recomputable(entry: Json) -> None:
    name = entry["evaluator"]["name"]
    if not entry["evaluator"]["bundled"]:
        raise Invalid(
            f"The evaluator {name} is the organizers' own. Only bundled evaluators can be run from an archive."
        )
    if name not in EVALUATORS:
        raise Invalid(f"This version of diva does not have the evaluator {name}. Upgrade it.")
    if not (entry["predictions"] and entry["folder"]):
        raise Invalid(
            "The archive lacks the predictions. `diva archive` adds them with --predictions or --hidden-items."
        )


def _staged(measure: Measure[Any], item: str, files: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """On the server each file is named after its item, which a measure may rely on."""
    required = [name for name, port in measure.inputs.items() if name != PREDICTION and not port.optional]
    if lacking := [name for name in required if name not in files]:
        raise Invalid(f"The item {item} has no {lacking[0]}.")
    staged = {}
    for port in measure.inputs.keys() & files.keys():
        staged[port] = source = files[port]
        if source.stem != item:
            staged[port] = folder / port / to_local(safe_name(item + source.suffix, source.name))
            staged[port].parent.mkdir(parents=True)
            shutil.copyfile(source, staged[port])
    return staged


def _figures(measure: Measure[Any], items: list[Item], metric: str) -> Json:
    """Returns them in the shape of a leaderboard's row."""
    outcomes = score_items(measure, items)
    report = build_report(measure, outcomes)
    if metric not in report["metrics"]:
        raise Invalid(f"The task ranks by {metric!r}, but the metrics are: {', '.join(report['metrics'])}.")
    resample = measure.resampler([outcome.score for outcome in outcomes], metric)
    return {
        "metrics": report["metrics"],
        "score": report["metrics"][metric],
        "interval": _ends(ranking.interval(np.array([resample(one) for one in resamples(len(items))], dtype=float))),
        "groups": report["groups"],
        "classes": report["details"].get("classes"),
        "items": {item["id"]: item["metrics"] for item in report["items"]},
    }


def _compare(check: Check, row: Json, results: list[Json], recomputed: Json, metric: str) -> None:
    metrics = dict(sorted(row["metrics"].items(), key=lambda pair: pair[0] != metric))
    others = {key: row[key] for key in ("score", "groups", "classes")} | {
        "interval": _ends(row["interval"]),
        "items": {one["item"]: one["metrics"] for one in results},
    }
    main, rest = list(_pairs(metrics, recomputed["metrics"])), list(_pairs(others, recomputed))
    check.figures, check.compared = main + [figure for figure in rest if not figure.equal], len(main) + len(rest)


def _ends(interval: Any) -> dict[str, float]:
    return dict(zip(("low", "high"), interval or (), strict=False))


def _pairs(stored: Json, recomputed: Any, prefix: str = "") -> Iterator[Figure]:
    """Each stored figure, with the one in the same place."""
    for name, value in stored.items():
        other = recomputed.get(name) if isinstance(recomputed, dict) else None
        if isinstance(value, dict):
            yield from _pairs(value, other, f"{prefix}{name}.")
            continue
        number = float(other) if isinstance(other, int | float) and math.isfinite(other) else None
        if value is None or number is None:
            yield Figure(prefix + name, value, number, value is number)
        else:
            yield Figure(prefix + name, value, number, math.isclose(value, number, rel_tol=TOLERANCE, abs_tol=1e-12))
