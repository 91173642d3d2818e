"""How the templates write values."""

import re
import shlex
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlencode

from flask import g, request
from markupsafe import Markup, escape

from diva_platform.serializers.failures import describe_failure_counts, describe_item_failure
from diva_platform.serializers.markdown import summary, to_html
from diva_platform.site.reports import characters, figures, items, sections, views

_ABBREVIATIONS = re.compile(r"\b(iu|iou|ap|ar|^ma[pr]|auc|roc|cer|wer|gt|tp|fp|fn|f1|f)\b")


def figure(value: object) -> str:
    if value is None:
        return "–"
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def label(name: str) -> str:
    """Writes `mean_iu` as "Mean IU"."""
    words = _ABBREVIATIONS.sub(lambda found: found[0].upper(), str(name).replace("_", " "))
    capitalized = words[:1].upper() + words[1:]
    return re.sub(r"^MA(?=[PR]\b)", "mA", capitalized.replace("F measure", "F-measure").replace("IOU", "IoU"))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.3g} min" if seconds < 7200 else f"{seconds / 3600:.3g} h"


def moment(text: str) -> Markup:
    """Writes the time in UTC, until static/site.js rewrites it in the reader's time zone."""
    shown = datetime.fromisoformat(text).astimezone(UTC)
    return Markup('<time datetime="{}">{}</time>').format(text, f"{shown:%d %b %Y, %H:%M} UTC")


def api_path(url: str) -> str:
    """Returns the address without its host, which a server behind a proxy may not know."""
    return f"{request.script_root}/{url.removeprefix(request.url_root)}"


def page_path(url: str) -> str:
    """The page that shows what an address of the API describes."""
    return f"{request.script_root}/{url.removeprefix(f'{request.url_root}api/')}"


def with_query(changes: dict[str, object]) -> str:
    """This page's address, with some of its query changed."""
    return "?" + urlencode({key: value for key, value in (request.args.to_dict() | changes).items() if value})


def linked_runs(message: str) -> Markup:
    link = rf'<a href="{request.script_root}/runs/\1">run \2</a>'
    return Markup(re.sub(r"\brun (([0-9a-f]{8})[0-9a-f]{24})\b", link, str(escape(message))))


def markdown(text: str, competition: str, top_heading: int = 2) -> Markup:
    html = to_html(text, competition=competition, root=request.script_root, top_heading=top_heading)
    if re.search('<img src="(?!/)', html):
        g.remote_images = True
    return Markup('<div class="markdown">{}</div>').format(html)


BY_NAME: dict[str, Callable[..., object]] = {
    one.__name__: one for one in (figure, label, duration, moment, api_path, page_path, with_query, linked_runs)
} | {
    "failure": describe_item_failure,
    "failures": describe_failure_counts,
    "shell_line": shlex.join,
    "markdown": markdown,
    "summary": summary,
    "arrange_figures": figures.arrange_figures,
    "arrange_report": sections.arrange_report,
    "arrange_item": sections.arrange_item,
    "readable_warnings": sections.readable_warnings,
    "warnings_cut": sections.warnings_cut,
    "list_items": items.list_items,
    "detail_view": views.view_of,
    "as_written": characters.as_written,
    "spelled_out": characters.spelled_out,
    "is_one_character": characters.is_one_character,
    "character_name": characters.character_name,
}
