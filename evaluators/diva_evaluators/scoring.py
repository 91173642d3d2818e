"""Scores items, and builds the score report from their outcomes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic

from diva_evaluators.errors import BadFile
from diva_evaluators.measure import PAGE, PREDICTION, Files, Measure, Score
from diva_evaluators.orientation import size_hint
from diva_evaluators.parallel import parallel_map
from diva_evaluators.report import ItemReport, Report

NO_PREDICTION = "There is no prediction."


@dataclass(frozen=True)
class Item:
    id: str
    files: Files
    group: str | None = None
    # The reason, if the item has failed before it is scored.
    error: str | None = None


@dataclass(frozen=True)
class Outcome(Generic[Score]):
    id: str
    score: Score
    group: str | None = None
    error: str | None = None
    pictures: Sequence[str] = ()
    # What went wrong in drawing them.
    warnings: Sequence[str] = ()


def score_items(
    measure: Measure[Score], items: Sequence[Item], pictures: Path | None = None, *, strict: bool = False
) -> list[Outcome[Score]]:
    """A bad prediction fails its item alone, unless `strict`. Any other bad file raises `BadFile`."""
    reasons = measure.over_limit({item.id: item.files[PREDICTION] for item in items if PREDICTION in item.files})
    items = [replace(item, error=reasons[item.id]) if item.id in reasons else item for item in items]
    return parallel_map(partial(_score_item, measure, pictures, strict), items)


def failed_if_malformed(item: Item, check: Callable[[Path], object]) -> Item:
    """Keeps a page's bad file from refusing the others, where the truth was cut from a table and scoring is strict."""
    try:
        if PREDICTION in item.files:
            check(item.files[PREDICTION])
    except BadFile as error:
        return replace(item, error=f"{Path(error.path).name}: {error.cause}")
    return item


def build_report(measure: Measure[Score], outcomes: Sequence[Outcome[Score]], warnings: Iterable[str] = ()) -> Report:
    scores = [outcome.score for outcome in outcomes]
    groups = defaultdict(list)
    notes = [*warnings, *measure.warnings(scores)]
    for outcome in outcomes:
        if outcome.group is not None:
            groups[outcome.group].append(outcome.score)
        if outcome.error:
            notes.append(f"{outcome.id} scores the worst: {outcome.error}")
        notes += [f"{outcome.id}: {warning}" for warning in (*measure.item_warnings(outcome.score), *outcome.warnings)]
    details = measure.details(scores)
    if any(outcome.pictures for outcome in outcomes):
        details["legend"] = [{"colour": colour, "meaning": meaning} for colour, meaning in measure.legend.items()]
    return {
        "metrics": measure.aggregate(scores),
        "items": [_item_report(measure, outcome) for outcome in outcomes],
        "groups": {group: measure.aggregate(members) for group, members in groups.items()},
        "details": details,
        "warnings": notes,
    }


def _score_item(measure: Measure[Score], pictures: Path | None, strict: bool, item: Item) -> Outcome[Score]:
    if item.error or PREDICTION not in item.files:
        truth = {name: path for name, path in item.files.items() if name != PREDICTION}
        if not item.error and (score := measure.absent(truth)) is not None:
            return Outcome(item.id, score, item.group)
        return Outcome(item.id, measure.worst(truth), item.group, item.error or NO_PREDICTION)
    prediction = item.files[PREDICTION]
    try:
        outcome = Outcome(item.id, measure.score(item.files), item.group)
    except BadFile as error:
        if strict or Path(error.path) != prediction:
            raise
        return _score_item(measure, None, strict, replace(item, error=f"{prediction.name}: {error.cause}"))
    if pictures is None:
        return outcome
    (stem := pictures / item.id).parent.mkdir(parents=True, exist_ok=True)
    drawn, warnings = _draw(measure, item.files, stem)
    return replace(outcome, pictures=[path.relative_to(pictures).as_posix() for path in drawn], warnings=warnings)


def _draw(measure: Measure[Score], files: Files, stem: Path) -> tuple[list[Path], list[str]]:
    """Returns the pictures and warnings. A page that only lies under the pictures must not cost the score."""
    if PAGE not in files or not measure.inputs[PAGE].optional:
        return measure.draw(files, stem), []
    try:
        drawn = measure.draw(files, stem)
    except BadFile as error:
        if Path(error.path) != files[PAGE]:
            raise
        without_page = {port: path for port, path in files.items() if port != PAGE}
        return measure.draw(without_page, stem), [f"The errors are drawn without the page. {error.cause}"]
    return drawn, _page_warnings(files[PAGE], drawn[:1])


def _page_warnings(page: Path, pictures: list[Path]) -> list[str]:
    # Scoring alone may have no use for the image library, which is slow to import.
    from diva_evaluators.images import page_warnings, sizes_of

    warnings = page_warnings(page)
    own, wanted = sizes_of(page), [size for picture in pictures for size in sizes_of(picture)]
    if own and wanted and own[0] != wanted[0]:
        sizes = "The page has {} × {} pixels and the truth {} × {}".format(*own[0], *wanted[0])
        warnings.append(f"{sizes}, so the picture does not fit the page.{size_hint(page, wanted[0])}")
    return warnings


def _item_report(measure: Measure[Score], outcome: Outcome[Score]) -> ItemReport:
    report: ItemReport = {"id": outcome.id, "metrics": measure.item_metrics(outcome.score)}
    if outcome.error:
        report["error"] = outcome.error
    if details := measure.item_details(outcome.score):
        report["details"] = details
    if outcome.pictures:
        report["pictures"] = list(outcome.pictures)
    return report
