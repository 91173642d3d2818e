"""What an evaluator drew, as its report tells: the shapes and the first picture of the first item that has any."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from diva_platform.files import colours, shapes
from diva_platform.runs import reports
from diva_platform.store.models import Json

_MAX_LEGEND = 64
_MAX_WARNING = 500


@dataclass(frozen=True)
class Summary:
    # The item's name, if the report has other items too.
    item: str | None
    # A path in the output `pictures`. A later picture may show the page, which needs the dataset's terms.
    picture: str | None
    # Pairs of a colour in the picture and its meaning.
    legend: tuple[tuple[str, str], ...]
    has_shapes: bool


# Each tile asks for this, and a report with shapes may have many megabytes. A stored file never changes.
@lru_cache(maxsize=256)
def summary(path: Path) -> Summary:
    report = reports.parse(path.read_bytes())
    drawn = _drawn(report)
    item = drawn["id"] if drawn is not report and len(report["items"]) > 1 else None
    picture = next(iter(drawn.get("pictures", ())), None) if drawn is not report else None
    return Summary(item, picture, _legend(report.get("details", {}).get("legend")), "shapes" in drawn)


def read_shapes(path: Path) -> shapes.Shapes:
    report = reports.parse(path.read_bytes())
    drawn = _drawn(report)
    found = shapes.checked(drawn.get("shapes"), report.get("details", {}).get("verdicts"), drawn.get("size"))
    # An evaluator that keeps to the limits itself says in a warning what it has cut.
    cuts = [warning[:_MAX_WARNING] for warning in report.get("warnings", ()) if "shapes" in warning]
    return replace(found, notes=cuts[:1] + found.notes)


def _drawn(report: Json) -> Json:
    """A `mode: item` evaluator has its shapes in the report itself."""
    return next((item for item in report.get("items", ()) if "shapes" in item or item.get("pictures")), report)


def _legend(entries: object) -> tuple[tuple[str, str], ...]:
    return tuple(
        (colour, str(entry.get("meaning", ""))[: shapes.MAX_TEXT])
        for entry in (entries[:_MAX_LEGEND] if isinstance(entries, list) else ())
        if isinstance(entry, dict) and (colour := colours.parse(entry.get("colour")))
    )
