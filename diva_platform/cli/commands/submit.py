import shlex

import click

from diva_platform.cli import options, output
from diva_platform.client.connection import Connection, Json, path
from diva_platform.errors import Invalid
from diva_platform.manifests.model import Mode, Publish


@click.command("submit")
@click.argument("competition")
@click.argument("task")
@click.argument("image")
@click.option("--command", help="What to run in the image. By default, its ENTRYPOINT or CMD.")
@click.option("--name", help="The entry's name. By default, the image's.")
@click.option("--description", help="A few words on the method.")
@click.option("--phase", help="By default, the first that is open.")
@click.option("--mode", type=click.Choice([mode.value for mode in Mode]), help="'set' takes many items in one run.")
@click.option("--publish", type=click.Choice([how.value for how in Publish]), help="By default, private.")
@click.option("--source", help="Where the source is, for --publish open-source.")
@click.option("--team", help="For an organizer: the team on whose behalf this is entered.")
@options.pull_token
@click.option("--wait", is_flag=True, help="Wait for the score too.")
@output.json_option
def command(competition: str, wait: bool, **entry: str | None) -> None:
    """Enter a competition with an image, or with a method that is registered already.

    Waits until the submission is accepted or rejected.
    """
    connection = options.connection()
    submission = connection.post(path("competitions", competition, "submissions"), entry)
    pending = ("preparing", "running") if wait else ("preparing",)
    submission = connection.wait(submission, lambda state: state["status"] not in pending)
    output.report(submission, _show)
    if error := submission["error"]:
        _show_trial(connection, submission)
        raise Invalid(f"The submission is {submission['status']}. {error['message']}", error.get("details", ()))


def _show(submission: Json) -> None:
    output.line(f"{submission['method']} in the phase {submission['phase']}: {submission['status']}")
    output.line(f"  submission: {submission['id']}")
    if submission.get("command"):
        output.line(f"  image: {submission['image']} ({submission['digest']})")
        output.line(f"  command: {shlex.join(submission['command'])}")
    if score := submission["score"]:
        for ranking in score["rankings"]:
            group = f" ({ranking['group']})" if ranking["group"] else ""
            output.line(f"  {score['metric']}{group}: {output.figure(ranking['score'])}")
        for code, count in score["failures"].items():
            output.line(f"  failed items, {code}: {count}")
    elif submission["status"] == "waiting":
        output.line("  It will run when an organizer launches a batch.")
    elif submission["status"] == "scored":
        output.line("  Its score will be shown when the results are released.")


def _show_trial(connection: Connection, submission: Json) -> None:
    if log_url := (submission["trial"] or {}).get("log_url"):
        output.say(connection.request("GET", log_url).content.decode(errors="replace"))
