"""Reports and help, as a terminal shows them."""

import io
import sys
from collections.abc import Mapping
from typing import Any

from diva_evaluators.measure import Measure
from diva_evaluators.report import Report

_MAX_LINES = 50


def escape_unencodable() -> None:
    """Windows writes redirected output in a code page such as cp1252, where a Greek name would end the command."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")


def print_report(report: Report, ranking_metric: str) -> None:
    """The metrics go to standard output, and the warnings to standard error."""
    metrics = report["metrics"]
    _print_table("", {ranking_metric: metrics[ranking_metric]} | metrics)
    _print_table(f"{ranking_metric} by group", {name: row[ranking_metric] for name, row in report["groups"].items()})
    if 1 < len(report["items"]) <= _MAX_LINES:
        by_item = {item["id"]: item["metrics"].get(ranking_metric) for item in report["items"]}
        _print_table(f"{ranking_metric} by item", by_item)
    warnings = report["warnings"]
    for warning in warnings[:_MAX_LINES]:
        print(f"Warning: {warning}", file=sys.stderr)
    if len(warnings) > _MAX_LINES:
        print(f"There are {len(warnings) - _MAX_LINES} more warnings, which --json lists.", file=sys.stderr)


def describe(name: str, measure: type[Measure[Any]]) -> str:
    lines = [f"{name} ranks by {measure.ranking_metric}.", "", "Inputs:"]
    for port_name, port in measure.inputs.items():
        optional = " (optional)" if port.optional else ""
        lines.append(f"  {port_name}=PATH  a {' or '.join(port.suffixes)} file, a folder or a ZIP{optional}")
    if options := measure.options():
        lines += ["", "Options:"]
    for option_name, option in options.items():
        default = "" if option.default is None else f", by default {str(option.default).lower()}"
        lines.append(f"  {option_name}=VALUE  {option.description} ({option.wanted()}{default})")
    return "\n".join(lines)


def _print_table(title: str, metrics: Mapping[str, float | None]) -> None:
    if title and metrics:
        print(f"\n{title}")
    width = max(map(len, metrics), default=0)
    for name, value in metrics.items():
        shown = "-" if value is None else f"{value:.6f}" if isinstance(value, float) else value
        print(f"{name:<{width}}  {shown}")
