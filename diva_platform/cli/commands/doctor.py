from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from diva_platform.cli import output
from diva_platform.errors import PlatformFault
from diva_platform.settings import Settings


@click.command("doctor")
@click.option("--quick", is_flag=True, help="Only check that the stored files exist. Do not read them.")
@click.option(
    "--backup",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Repair damaged files from this backup. By default, from the last one made here.",
)
@output.json_option
def command(quick: bool, backup: Path | None) -> None:
    """Check this machine: database, store, workers, disk, engine and the sandbox's limits.

    Run it with the settings and the user of the server or worker. It fails if any check does.
    """
    from diva_platform.operations import doctor

    findings = []
    for finding in map(asdict, doctor.examine(Settings.from_environment(), quick=quick, backup=backup)):
        findings.append(finding)
        # Each result is printed at once, so that the user can see which check hangs.
        if not output.wants_json():
            _show(finding)
    failed = [finding["check"] for finding in findings if finding["status"] == "failed"]
    output.report({"ok": not failed, "checks": findings}, lambda _: None)
    if failed:
        raise PlatformFault(f"These checks failed: {', '.join(failed)}.")


def _show(finding: dict[str, Any]) -> None:
    output.line(f"{finding['status']:8}{finding['check']:15}{finding['message']}")
    if finding["remedy"]:
        output.line(f"{'':23}{finding['remedy']}")
