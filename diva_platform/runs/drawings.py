"""What an evaluator drew, as its report tells: each item's shapes, differences of texts and first picture."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from diva_platform.files import colours, shapes
from diva_platform.runs import reports
from diva_platform.store.models import Json

_MAX_LEGEND = 64


@dataclass(frozen=True)
class Drawn:
    # None for a `mode: item` evaluator, which draws in the report itself.
    item: str | None
    # A path in the output `pictures`. A later picture may show the page, which needs the dataset's terms.
    picture: str | None
    has_shapes: bool
    has_differences: bool


@dataclass(frozen=True)
class Summary:
    item_count: int
    # By position among the report's items, for those that are drawn.
    drawn: dict[int, Drawn]
    # What the report holds apart from its items.
    own: Drawn
    # Pairs of a colour in the pictures and its meaning.
    legend: tuple[tuple[str, str], ...]


# Each tile asks for this, and a report with shapes may have many megabytes. A stored file never changes.
@lru_cache(maxsize=256)
def summary(path: Path) -> Summary:
    report = reports.parse(path.read_bytes())
    items = report.get("items", ())
    drawn = {
        position: _drawn(item)
        for position, item in enumerate(items)
        if "shapes" in item or item.get("pictures") or _differences(item)
    }
    legend = _legend(report.get("details", {}).get("legend"))
    return Summary(len(items), drawn, Drawn(None, None, "shapes" in report, bool(_differences(report))), legend)


def read_shapes(path: Path, position: int | None) -> shapes.Shapes:
    """The shapes of the item at this position, or with None the report's own."""
    report = reports.parse(path.read_bytes())
    drawn: Json = report if position is None else report["items"][position]
    found = shapes.checked(drawn.get("shapes"), report.get("details", {}).get("verdicts"), drawn.get("size"))
    if drawn.get("shapes_cut") is True:
        return replace(found, notes=["The evaluator has listed only some of this item's shapes.", *found.notes])
    return found


def read_differences(path: Path, position: int | None) -> Json:
    """Likewise the details that are a difference of two texts, by their keys."""
    report = reports.parse(path.read_bytes())
    return _differences(report if position is None else report["items"][position])


def is_difference(name: str, value: object) -> bool:
    """Only a name with "diff" in it tells the parts of a text from the rows of a table."""
    return "diff" in name.lower() and isinstance(value, list) and all(map(_is_part, value))


def _is_part(part: object) -> bool:
    match part:
        case {"truth": str(), "prediction": str(), **others}:
            return not others
    return False


def _differences(drawn: Json) -> Json:
    return {name: value for name, value in drawn.get("details", {}).items() if is_difference(name, value)}


def _drawn(item: Json) -> Drawn:
    return Drawn(item["id"], next(iter(item.get("pictures", ())), None), "shapes" in item, bool(_differences(item)))


def _legend(entries: object) -> tuple[tuple[str, str], ...]:
    return tuple(
        (colour, str(entry.get("meaning", ""))[: shapes.MAX_TEXT])
        for entry in (entries[:_MAX_LEGEND] if isinstance(entries, list) else ())
        if isinstance(entry, dict) and (colour := colours.parse(entry.get("colour")))
    )
