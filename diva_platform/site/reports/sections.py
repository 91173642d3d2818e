"""Puts a report's or an item's details in order, and decides which are folded."""

from dataclasses import dataclass
from itertools import islice

from diva_evaluators import registry
from diva_platform.competitions.item_reports import MAX_WARNINGS, metric_among
from diva_platform.runs.warnings import by_kind, varied
from diva_platform.serializers.failures import describe_warning
from diva_platform.site.reports.confusions import Confusions, Misreadings
from diva_platform.site.reports.curves import Curve
from diva_platform.site.reports.differences import Difference
from diva_platform.site.reports.values import cut_note, is_list_of, is_nested, is_number, shortened
from diva_platform.site.reports.views import MAX_COLUMNS, Facts, Table, View, view_of
from diva_platform.store.models import Json

MAX_DETAILS = 40
_MAX_OPEN_ROWS = 15
_SHOWN_BY_THE_VIEWER = ("legend", "verdicts")


@dataclass(frozen=True)
class Section:
    name: str
    # The evaluator's own words for it, if it has any.
    heading: str | None
    view: View
    is_open: bool


@dataclass(frozen=True)
class Details:
    # The details that are a single number or text.
    facts: list[Section]
    # These belong beside the page.
    differences: list[Section]
    sections: list[Section]
    cut: str


def arrange_report(report: Json, metric: str | None = None) -> Details:
    """A report on one item has that item's details too, since no list of items leads to them."""
    groups = [("groups", report["groups"])] if len(report["groups"]) > 1 else []
    own = report["items"][0].get("details", {}) if len(report["items"]) == 1 else {}
    details = own | report["details"]
    # An evaluator may repeat a table as `classes`, which is the one that leaderboards read.
    if any(value == details.get("classes") for name, value in details.items() if name != "classes"):
        details.pop("classes", None)
    return _arrange(details, metric, before=groups, open_tables=1 + len(groups))


def arrange_item(details: Json, metric: str | None = None) -> Details:
    return _arrange(details, metric, before=[], open_tables=1)


def with_headings(item: Json, evaluator: str) -> Json:
    """Adds a bundled evaluator's headings to an item's details, whichever version of it wrote them."""
    details = item.get("details", {})
    known = registry.measure_class(evaluator).headings if evaluator in registry.EVALUATORS else {}
    headings = {name: text for name, text in known.items() if name in details}
    return item | {"details": {"headings": headings} | details if headings else details}


def readable_warnings(report: Json) -> list[list[str]]:
    """By kind."""
    return by_kind(describe_warning(shortened(warning)) for warning in varied(report["warnings"])[:MAX_WARNINGS])


def warnings_cut(report: Json) -> str:
    """A submission's page reads a summary of the report, which does not tell how many warnings it left out."""
    return f"Only {MAX_WARNINGS} warnings are shown." if len(report["warnings"]) >= MAX_WARNINGS else ""


def _arrange(details: Json, metric: str | None, *, before: list[tuple[str, Json]], open_tables: int) -> Details:
    headings = _headings(details)
    left_out = (*_SHOWN_BY_THE_VIEWER, "headings") if headings else _SHOWN_BY_THE_VIEWER
    shown = before + [
        (name, value) for name, value in details.items() if name not in left_out and value not in ([], {})
    ]
    cut, shown = cut_note(MAX_DETAILS, len(shown), "details"), shown[:MAX_DETAILS]
    tables = [value for _, value in shown if is_list_of(value, dict)]
    facts: list[Section] = []
    differences: list[Section] = []
    sections = []
    for name, value in shown:
        if any(_is_column(value, table) for table in tables):
            continue
        view = view_of(value, name, first=_main_column(value, metric))
        if not is_nested(value) or isinstance(view, Difference):
            unfolded = differences if is_nested(value) else facts
            unfolded.append(Section(shortened(name), headings.get(name), view, is_open=True))
            continue
        is_short_table = isinstance(view, Table | Facts) and len(value) <= _MAX_OPEN_ROWS
        is_open = _is_plot(view) or (is_short_table and open_tables > 0)
        open_tables -= is_short_table
        sections.append(Section(shortened(name), headings.get(name), view, is_open))
    sections.sort(key=lambda section: (not _is_plot(section.view), not section.is_open))
    return Details(facts, differences, sections, cut)


def _headings(details: Json) -> dict[str, str]:
    """Anything else under the key `headings` is a detail like any other."""
    given = details.get("headings")
    if isinstance(given, dict) and all(name in details and isinstance(text, str) for name, text in given.items()):
        return {name: shortened(text) for name, text in islice(given.items(), MAX_DETAILS)}
    return {}


def _is_column(value: object, table: list[Json]) -> bool:
    """A bare list of figures adds nothing to a table that says what each belongs to. It may lack the column's zeros."""
    columns = ([row.get(key) for row in table] for key in islice(table[0], MAX_COLUMNS))
    return is_list_of(value, float) and any(
        value == column or sorted(value) == sorted(cell for cell in column if is_number(cell) and cell)
        for column in columns
    )


def _main_column(value: object, metric: str | None) -> str | None:
    row = next(iter(value.values()), None) if isinstance(value, dict) else None
    return metric_among(list(row), metric) if metric and isinstance(row, dict) else None


def _is_plot(view: View) -> bool:
    return isinstance(view, Curve | Confusions | Misreadings)
