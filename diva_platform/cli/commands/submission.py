from collections.abc import Callable
from typing import Any

import click

from diva_platform.cli import delays, logs, options, output
from diva_platform.client.connection import Json, path


@click.group("submission")
def command() -> None:
    """List, follow and change submissions."""


def _submission_command(function: Callable[..., Any]) -> click.Command:
    competition, submission = click.argument("competition"), click.argument("submission")
    return command.command()(competition(submission(output.json_option(function))))


@command.command("list")
@click.argument("competition")
@click.option("--phase")
@click.option("--task")
@click.option("--team")
@click.option("--status", help="Such as waiting, scored or failed.")
@output.json_option
def list_submissions(competition: str, **wanted: str | None) -> None:
    """List your submissions; as an organizer, all."""
    found = options.connection().each(path("competitions", competition, "submissions"), "submissions", **wanted)
    output.report(listed := list(found), _table)
    if any(one["status"] == "scored" and not one["baseline"] and one.get("counts", "yes") != "yes" for one in listed):
        output.say(
            "A team's latest entries count, not its best, until it chooses: then only the chosen ones do. "
            f"To choose one, run 'diva submission choose {competition} ID'."
        )


@_submission_command
def show(competition: str, submission: str) -> None:
    """Print a submission's status and score."""
    output.report(options.connection().get(_address(competition, submission)), _show)


@_submission_command
def scores(competition: str, submission: str) -> None:
    """Print every score that a submission has had, and how each was made."""
    found = options.connection().each(_address(competition, submission, "scores"), "scores")
    output.report(list(found), _show_scores)


@_submission_command
@click.argument("description")
def describe(competition: str, submission: str, description: str) -> None:
    """Say in a few words how a submission works. You can do so after the deadline too."""
    _amend(competition, submission, {"description": description})


@_submission_command
@click.option("--undo", is_flag=True, help="Undo the choice.")
def choose(competition: str, submission: str, undo: bool) -> None:
    """Choose a final entry. Once you have chosen any, only those are ranked."""
    _amend(competition, submission, {"final": not undo})


@_submission_command
def withdraw(competition: str, submission: str) -> None:
    """Withdraw a submission from the competition permanently."""
    output.report(options.connection().post(_address(competition, submission, "withdraw")), _show)


@_submission_command
@click.option("--reason", required=True, help="It is shown to the team.")
def disqualify(competition: str, submission: str, reason: str) -> None:
    """As an organizer, take a submission off the leaderboard."""
    output.report(options.connection().post(_address(competition, submission, "disqualify"), {"reason": reason}), _show)


@_submission_command
def reinstate(competition: str, submission: str) -> None:
    """As an organizer, undo a disqualification."""
    output.report(options.connection().post(_address(competition, submission, "reinstate")), _show)


@_submission_command
@click.option("--undo", is_flag=True, help="Let it be ranked again.")
def baseline(competition: str, submission: str, undo: bool) -> None:
    """As an organizer, mark an entry as a baseline. It is shown, but takes no rank from a team."""
    _amend(competition, submission, {"baseline": not undo})


@_submission_command
def failures(competition: str, submission: str) -> None:
    """List the items that failed, each with its run. On a hidden split, this is for organizers."""
    items = options.connection().each(_address(competition, submission, "items"), "items")
    failed = (one for one in items if one["error"])
    rows = (one | {"item": one["id"], "run": (one.get("run_url") or "").rpartition("/")[2]} for one in failed)
    output.report_rows(rows, ["item", "error", "run"])


@_submission_command
@click.option("--log", "run", metavar="RUN", help="A run's id. Read its log first: a method may print what it saw.")
@click.option("--note", help="A few words for the team.")
def share(competition: str, submission: str, **body: str | None) -> None:
    """As an organizer, share a note, or the log of one run, with a submission's team."""
    output.report(options.connection().post(_address(competition, submission, "notes"), body), _show)


def _address(competition: str, *parts: str) -> str:
    return path("competitions", competition, "submissions", *parts)


def _amend(competition: str, submission: str, body: Json) -> None:
    output.report(options.connection().send("PATCH", _address(competition, submission), json=body), _show)


def _table(submissions: list[Json]) -> None:
    columns = ["id", "team", "method", "task", "phase", "status"]

    def row(one: Json) -> list[object]:
        facts = [*(one[key] for key in columns), _figures(one["score"]), "yes" * one["final"]]
        return [*facts, one["version"], one.get("counts") or ""]

    output.table([*columns, "score", "final", "version", "counts"], map(row, submissions))


def _show(submission: Json) -> None:
    _table([submission])
    for text in filter(None, [submission["description"], (submission.get("error") or {}).get("message")]):
        output.line(text)
    for warning in submission.get("warnings", ()):
        output.say(f"warning: {warning}")
    if delay := submission.get("delay"):
        output.line(delays.describe(delay))
    for line in delays.describe_file(submission):
        output.line(line)
    for note in submission.get("notes", ()):
        output.line(f"From {note['author']}, {note['created_at']}: {note['text'] or 'the log of one run'}")
        if url := note["log_url"]:
            log = options.connection().request("GET", url).content.decode(errors="replace")
            output.line(logs.shortened(log, f"all of it is at {url}"))


def _show_scores(scores: list[Json]) -> None:
    for score in scores:
        role = "verification" if score["verification"] else "current" if score["current"] else "earlier"
        output.line(f"{score['scored_at']}  {score['metric']} {_figures(score)}  ({role})")
        for key, value in score["provenance"].items():
            if value:
                output.line(f"  {key}: {output.cell(value)}")


def _figures(score: Json | None) -> str:
    return ", ".join(output.figure(ranking["score"]) for ranking in score["rankings"]) if score else ""
