import shlex
from pathlib import Path
from typing import Any

import click

from diva_platform.cli import delays, logs, news, online, options, output
from diva_platform.client import uploads
from diva_platform.client.connection import ApiError, Connection, Json, path
from diva_platform.downloads.web import is_address
from diva_platform.errors import Failure, Invalid
from diva_platform.manifests.model import Mode, Publish, Way

# The options that stand in place of IMAGE. Every option but --online is sent as the request field of its name.
_WAYS = [way.value for way in Way if way not in (Way.IMAGE, Way.WINDOWS)]


@click.command("submit")
@click.argument("competition")
@click.argument("task")
@click.argument("image", required=False)
@click.option("--archive", type=options.FILE_OR_LINK, help="In place of IMAGE: a 'docker save' or OCI archive.")
@click.option("--program", type=options.PATH_OR_LINK, help="In place of IMAGE: a program, or a ZIP or folder with one.")
@click.option("--vm", type=options.FILE_OR_LINK, help="In place of IMAGE: an OVA, or a VDI, VMDK or qcow2 disk.")
@options.vm_user
@click.option(
    "--results", type=options.PATH_OR_LINK, help="In place of IMAGE: a result file, or a folder or ZIP of them."
)
@click.option("--online", metavar="COMMAND", help="In place of IMAGE: run this here, item by item.")
@click.option("--sha256", help="The hash of the file or the link's file. Any other file is refused.")
@click.option("--command", help="What to run. By default, the image's ENTRYPOINT or CMD, or a lone program.")
@click.option("--base-image", help="For --program: one of those that the competition offers.")
@click.option("--allow-missing", is_flag=True, help="For --results and --online: count a missing item as the worst.")
@click.option("--name", help="The entry's name. By default, the image's or the file's.")
@click.option("--description", help="A few words on the method.")
@click.option("--phase", help="By default, the first that is open.")
@click.option("--mode", type=click.Choice([mode.value for mode in Mode]), help="'set' takes many items in one run.")
@click.option(
    "--publish",
    type=click.Choice([how.value for how in Publish]),
    help="For all its versions. A new method is private.",
)
@click.option("--source", help="Where the source is, for --publish open-source.")
@click.option("--team", help="For an organizer: the team on whose behalf this is entered.")
@click.option("--baseline", is_flag=True, help="For an organizer: it takes no rank, and uses no quota.")
@options.pull_token
@click.option("--wait", is_flag=True, help="Wait for the score too.")
@output.json_option
def command(competition: str, wait: bool, **entry: Any) -> None:
    """Enter a competition, and wait until the submission is accepted or rejected.

    IMAGE is an image's name, an image archive, or a method that is registered already. In place of a file, give an
    http(s) address, and the server fetches it.
    """
    if sum(bool(entry[key]) for key in ("image", *_WAYS)) != 1:
        raise click.UsageError(f"Give one of IMAGE, --{', --'.join(_WAYS[:-1])} and --{_WAYS[-1]}.")
    if options.is_archive(entry["image"] or ""):
        entry |= {"archive": entry["image"] if is_address(entry["image"]) else Path(entry["image"]), "image": None}
    options.refuse_file_as_image(entry["image"], "--results, --program, --vm or --archive")
    if entry["vm"]:
        entry["vm_password"] = options.vm_password()
    connection = options.connection()
    # The news comes after the entry, which may be seconds before the deadline. It may also explain a refusal.
    try:
        submission = _enter(connection, competition, entry)
    except ApiError as refusal:
        if not refusal.is_outage:
            news.show_unseen(connection, competition)
        raise
    news.show_unseen(connection, competition)
    pending = ("preparing", "running") if wait else ("preparing",)
    submission = delays.wait(connection, submission, lambda state: state["status"] not in pending)
    output.report(submission, _show)
    for warning in submission.get("warnings", ()):
        output.say(f"warning: {warning}")
    if error := submission["error"]:
        _show_trial(connection, submission)
        if submission["way"] == "results" and error["code"] == "invalid" and "details" not in error:
            output.say("The split is hidden, so only an organizer can see which items are wrong.")
        if takes := submission.get("takes"):
            output.say(f"The task takes: {takes}")
        causes = {one.partition(":")[0] for one in error.get("details", ())}
        if causes == {"missing"} and not entry["allow_missing"]:
            output.say("With --allow-missing, an item without a result counts as the worst.")
        raise Invalid(f"{submission['status'].capitalize()}: {error['message']}", error.get("details", ()))


def _enter(connection: Connection, competition: str, entry: Json) -> Json:
    fields = {key: value for key, value in entry.items() if value}
    if not entry["online"]:
        return _send(connection, competition, fields)
    task, method = online.resolve(connection, entry["task"], entry["online"])
    allow_missing = fields.pop("allow_missing", False)
    submission = connection.post(path("competitions", competition, "submissions"), fields | {"online": True})
    online.answer_all(connection, submission, task, method, allow_missing=allow_missing)
    return connection.get(submission["url"])


def _send(connection: Connection, competition: str, fields: Json) -> Json:
    if key := next((key for key, value in fields.items() if isinstance(value, Path) and uploads.is_large(value)), None):
        source = fields.pop(key)
        with output.progress("Uploading", in_bytes=True) as show:
            return uploads.submit(connection, competition, fields, key, source, progress=show, say=output.say)
    form = [(key, value if isinstance(value, Path) else str(value)) for key, value in fields.items()]
    return connection.post_form(path("competitions", competition, "submissions"), form)


def _show(submission: Json) -> None:
    output.line(f"{submission['method']} in the phase {submission['phase']}: {submission['status']}")
    output.line(f"  submission: {submission['id']}")
    if submission["version"]:
        output.line(f"  version: {submission['version']}")
    if "counts" in submission and submission["status"] != "rejected":
        output.line(f"  counts: {submission['counts'] or 'no'}")
    if groups := submission.get("not_counted_in"):
        output.line(f"  not counted in: {', '.join(groups)}")
    if groups := submission.get("groups"):
        output.line(f"  entered for: {', '.join(groups)}")
    for line in delays.describe_file(submission):
        output.line(f"  {line}")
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
    trial = submission["trial"] or {}
    if submission["status"] != "rejected":
        return
    if submission["way"] != "results" and trial.get("finished_at") and (log_url := trial["log_url"]):
        log = connection.request("GET", log_url).content.decode(errors="replace")
        output.say(logs.shortened(log, f"all of it is at {log_url}"))
        if submission["way"] == "vm" and trial["status"] == "failed" and (screen := trial["outputs"].get("screen")):
            picture = connection.download(screen["url"], Path(f"screen-{submission['id'][:8]}.png"))
            output.say(f"A picture of the machine's screen is in {picture}.")
    elif not trial and submission["error"]["code"] in set(Failure) - {Failure.PLATFORM}:
        output.say("A log may quote the data, so it needs the dataset's terms: 'diva download DATASET --accept-terms'.")
