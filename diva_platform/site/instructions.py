"""How to submit: the words and the lines to paste, from the rules of one task in one phase."""

import re
import shlex
from dataclasses import dataclass

import flask

from diva_platform.competitions import inputs, offers
from diva_platform.files import results
from diva_platform.images.references import DOCKER_HUB, canonical
from diva_platform.manifests.model import Mode, Way
from diva_platform.store.database import Session
from diva_platform.store.models import Leaderboard, Visibility

TITLES = {
    Way.IMAGE: "The name of a Docker image",
    Way.ARCHIVE: "An image saved with docker save",
    Way.PROGRAM: "A script or a Linux program",
    Way.WINDOWS: "A Windows program",
    Way.VM: "A virtual machine",
    Way.RESULTS: "Result files",
    Way.ONLINE: "Results, one after another",
}
_SETS = "each file argument is a folder of many items"


@dataclass(frozen=True)
class Step:
    text: str
    lines: list[str]


@dataclass(frozen=True)
class Instructions:
    # They are pasted apart from the others, since `diva login` would take the next line for the token.
    installing: list[str]
    joining: list[str]
    downloading: list[str]
    # The starter kit, if any of the ways can use it.
    starting: list[str]
    ways: dict[Way, Step]


def write(session: Session, leaderboard: Leaderboard) -> Instructions:
    competition, dataset = leaderboard.phase.competition, leaderboard.split.dataset
    manifest, ways = competition.manifest, offers.usable_ways(leaderboard)
    has_terms = dataset.manifest.terms or dataset.manifest.approval
    join = f"diva join {competition.name}{' --accept-rules' if manifest.rules else ''}"
    download = f"diva download {dataset.name}{' --accept-terms' if has_terms else ''}"
    # The kit's script takes one item at a time.
    with_kit = {Way.ONLINE, *((Way.IMAGE, Way.ARCHIVE) if Mode.ITEM in leaderboard.phase.rules.modes else ())}
    steps = _methods(session, leaderboard) | {Way.RESULTS: _results(leaderboard), Way.ONLINE: online(leaderboard)}
    return Instructions(
        installing=[
            "python3 -m venv diva-env",
            ". diva-env/bin/activate",
            shlex.join(["pip", "install", flask.url_for("site.client_package.wheel", _external=True)]),
            shlex.join(["diva", "login", flask.request.url_root.rstrip("/")]),
        ],
        joining=[join] if manifest.rules or manifest.signup != "open" else [],
        downloading=[download] if any(one.visibility is not Visibility.HIDDEN for one in dataset.splits) else [],
        starting=[_init(leaderboard)] if with_kit.intersection(ways) else [],
        ways={way: steps[way] for way in ways},
    )


def online(leaderboard: Leaderboard) -> Step:
    text = (
        "Your command runs on your own machine, on one item after another. "
        "Each result is final once it is sent. After a break, the same line goes on where it stopped."
    )
    return Step(text, [f'{_submit(leaderboard)} --online "python {_folder(leaderboard)}/method.py"'])


def _results(leaderboard: Leaderboard) -> Step:
    task, split = leaderboard.task.manifest, leaderboard.split
    source = ", which you must get from the organizers" if split.visibility is Visibility.HIDDEN else ""
    text = (
        f"Run your method yourself on the split {split.name}{source}. {results.expected(task)} "
        "Replace my-results with your file, folder or ZIP."
    )
    return Step(text, [f"{_submit(leaderboard)} --results my-results"])


def _methods(session: Session, leaderboard: Leaderboard) -> dict[Way, Step]:
    """The ways in which the server runs the method."""
    task, phase, name = leaderboard.task.manifest, leaderboard.phase, _folder(leaderboard)
    mode, remark = "", ""
    if Mode.ITEM not in phase.rules.modes:
        mode, remark = " --mode set", f" In this phase {_SETS}, so the starter kit does not fit."
    elif Mode.SET in phase.rules.modes:
        remark = f" If it is slow to start, add --mode set: then {_SETS}."
    has_sample = inputs.public_sample(session, task, leaderboard.split.dataset) is not None

    def step(text: str, handed_in: str, *before: str) -> Step:
        return Step(text + remark, [*before, f"{_submit(leaderboard)} {handed_in}{mode}"])

    def build(image: str) -> list[str]:
        return [f"docker build -t {image} {name}", *[f"diva check {image} --task {task.name}{mode}"] * has_sample]

    registries = [canonical(one) for one in session.store.settings.registries] or [DOCKER_HUB]
    image = f"you/{name}:1" if DOCKER_HUB in registries else f"{registries[0]}/you/{name}:1"
    bases = list(phase.competition.manifest.base_images)
    return {
        Way.IMAGE: step(
            f"Push your image to {' or '.join(registries)}. In these lines, replace “you” with your name there.",
            image,
            *build(image),
            f"docker push {image}",
        ),
        Way.ARCHIVE: step("This needs no registry.", f"{name}.tar", *build(name), f"docker save -o {name}.tar {name}"),
        Way.PROGRAM: step(
            "Replace run.sh with your script or program, or with a folder or a ZIP that holds all it needs. "
            f"Among several programs, name one with --command. It runs on the base image {' or '.join(bases)}.",
            f"--program run.sh --base-image {next(iter(bases), '')}",
        ),
        Way.WINDOWS: step(
            "Replace run.exe with your .exe or .bat file, or with a folder or a ZIP that holds all it needs. "
            "It runs under Wine, without the .NET Framework.",
            "--program run.exe",
        ),
        Way.VM: step(
            "An OVA, or one VDI, VMDK or qcow2 disk, that runs an SSH server. "
            "Replace the file, the user and the command with yours. You are asked for that user's password.",
            "--vm machine.ova --vm-user me --command ./run.sh",
        ),
    }


def _submit(leaderboard: Leaderboard) -> str:
    """These names need no quotes, as each is part of an address."""
    phase = leaderboard.phase
    return f"diva submit {phase.competition.name} {leaderboard.task.name} --phase {phase.name}"


def _init(leaderboard: Leaderboard) -> str:
    return f"diva init {leaderboard.task.name} {_folder(leaderboard)}"


def _folder(leaderboard: Leaderboard) -> str:
    """It names the image too."""
    return "-".join(["my", *re.findall("[a-z0-9]+", leaderboard.task.name)])
