"""Checks that a split suits a task, and warns an organizer of likely mistakes in a competition's set-up."""

from diva_platform import datasets
from diva_platform.competitions import inputs, ways
from diva_platform.competitions.overall_ranking import MEAN_SCORE
from diva_platform.errors import Invalid
from diva_platform.manifests.compatibility import accepts, format_of
from diva_platform.manifests.model import TaskManifest
from diva_platform.manifests.wiring import dataset_files
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, Leaderboard, Phase, Split, Visibility

_MAX_LISTED = 20


def check(session: Session, task: TaskManifest, split: Split) -> None:
    items = session.scalars(datasets.items_of(split)).all()
    where = f"{split.dataset.name}/{split.name}"
    needed = dataset_files(task)
    if lacking := [
        f"{item.name} lacks {', '.join(sorted(no))}" for item in items if (no := needed - item.files.keys())
    ]:
        raise Invalid(
            f"The task {task.name} needs the files {', '.join(sorted(needed))} for every item, and "
            f"{len(lacking)} items of {where} lack some. Add them to the dataset.",
            lacking[:_MAX_LISTED],
        )
    disguised = [
        f"{file['name']} is given for {task.inputs[port].file}"
        for item in items
        for port, file in inputs.item_inputs(task, item).items()
        if not accepts(task.inputs[port], format_of(file["name"]))
    ]
    if disguised:
        raise Invalid(
            f"{len(disguised)} files of {where} are not in the format that the task {task.name} promises its methods. "
            "Convert them, or add a task that takes their format.",
            disguised[:_MAX_LISTED],
        )
    for name in task.mounts.values():
        mounted = datasets.split_of(split.dataset, name)
        if mounted.visibility is not Visibility.PUBLIC or mounted is split:
            raise Invalid(
                f"The task {task.name} gives every method the split {name}, truth included. "
                "That split must be public, and no phase can be scored on it."
            )


def warnings(session: Session, competition: Competition) -> list[str]:
    found = (
        f"The phase {phase.name} {remark}"
        for phase in competition.phases
        for leaderboard in phase.leaderboards
        for remark in _remarks(session, leaderboard)
    )
    return list(dict.fromkeys([*found, *_overall_warnings(competition)]))


def _overall_warnings(competition: Competition) -> list[str]:
    """No manifest says what range a metric has, so only an organizer can tell whether two share a scale."""
    measures = {
        f"{one.task.manifest.rank.metric} of {one.task.manifest.evaluator}"
        for phase in competition.phases
        for one in phase.leaderboards
    }
    if competition.manifest.overall != MEAN_SCORE or len(measures) == 1:
        return []
    return [
        f"The overall ranking takes the mean of {', '.join(sorted(measures))}. If these are not on one scale, "
        "such as 0 to 1, set `overall` to mean-rank."
    ]


def _remarks(session: Session, leaderboard: Leaderboard) -> list[str]:
    split, task = leaderboard.split, leaderboard.task.manifest
    taken = [ways.BY_NAME[way] for way in leaderboard.phase.rules.ways]
    remarks = [warning for way in taken if (warning := way.warning(split))]
    remarks += [
        f"shows scores on {split.name} at once, while {other.name} takes entries and holds its own back. "
        f"Let it open after {other.name} closes."
        for other in leaderboard.phase.competition.phases
        if _gives_away(leaderboard, other)
    ]
    if any(way.needs_inputs for way in taken):
        try:
            inputs.check_runnable(task, split)
        except Invalid:
            needed = ", ".join(inputs.input_names(task))
            remarks.append(f"can run no method for {task.name}: not every item of {split.name} has {needed}.")
    if datasets.is_outdated(session, split.dataset):
        remarks.append(f"keeps version {split.dataset.number} of {split.dataset.name}; 'diva rescore' moves it.")
    return remarks


def _gives_away(leaderboard: Leaderboard, other: Phase) -> bool:
    """Returns True if a team could learn here how its entries in the other phase will score."""
    phase = leaderboard.phase
    if other.rules.split != phase.rules.split or leaderboard.split.visibility is Visibility.PUBLIC:
        return False
    opens_after = phase.rules.opens and other.closes and phase.rules.opens >= other.closes
    return phase.is_released and not (
        other.is_released or other.is_closed_for_all or phase.is_closed_for_all or opens_after
    )
