"""Which files of an item a task needs, and what a set of items lacks of them."""

from collections.abc import Sequence

from diva_platform.catalog import methods
from diva_platform.competitions import inputs
from diva_platform.files.dataset_guess import Role
from diva_platform.files.dataset_scan import ListedItem
from diva_platform.manifests.compatibility import format_of, formats_of, truth_names
from diva_platform.manifests.model import Port, TaskManifest
from diva_platform.store.database import Session


def roles(session: Session, tasks: Sequence[TaskManifest]) -> list[Role]:
    """The methods' inputs come first."""
    found: dict[str, Role] = {}
    for task in tasks:
        for name in inputs.input_names(task):
            found.setdefault(name, Role(name, _formats(task.inputs[name]), is_truth=False))
    for task in tasks:
        evaluator = methods.find_evaluator(session, task.evaluator)
        ports = evaluator.versions[-1].manifest.inputs if evaluator and evaluator.versions else {}
        for port, source in task.wiring.items():
            if (name := source.removeprefix("dataset.")) != source:
                table = task.results.format if task.results and name in truth_names(task) else None
                found.setdefault(name, Role(name, _formats(ports.get(port, Port())), is_truth=True, table=table))
    return list(found.values())


def warnings(needed: Sequence[Role], items: Sequence[ListedItem]) -> list[str]:
    found = []
    for role in needed if items else ():
        files = [item.files[role.name] for item in items if role.name in item.files]
        names = (file if isinstance(file, str) else file.name for file in files)
        if lacking := len(items) - len(files):
            effect = "nothing can be scored on them" if role.is_truth else "no method can run on them"
            found.append(f"{lacking} of {len(items)} items have no {role.name}, so {effect}.")
        if wrong := [name for name in names if role.formats and format_of(name) not in role.formats]:
            found.append(
                f"Each {role.name} must be a {' or '.join(role.formats)} file, and {len(wrong)} are not, such as "
                f"{wrong[0]}. Convert them, and upload them again."
            )
    return found


def _formats(port: Port) -> tuple[str, ...]:
    formats = formats_of(port)
    # An evaluator takes a ZIP only as a whole set of files.
    return () if {"", "*"} & set(formats) else (formats[0], *(one for one in formats[1:] if one != "zip"))
