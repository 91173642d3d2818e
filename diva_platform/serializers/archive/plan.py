"""Decides what an archive holds."""

from dataclasses import dataclass, field
from datetime import datetime

import flask
import sqlalchemy as sa

from diva_platform import clock, policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import page_images
from diva_platform.competitions.teams import of_competition
from diva_platform.errors import Conflict
from diva_platform.files.archive_format import ArchiveOptions
from diva_platform.files.portable_names import PortableNames, portable
from diva_platform.lookups import organized_competition
from diva_platform.manifests.model import CompetitionManifest, Manifest
from diva_platform.manifests.wiring import dataset_files
from diva_platform.policy.archives import ArchivePolicy
from diva_platform.serializers import leaderboards, markdown, overall
from diva_platform.serializers.archive import manifests
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Competition,
    DatasetVersion,
    Json,
    Leaderboard,
    MethodVersion,
    Phase,
    Scoring,
    Split,
    Submission,
    TaskVersion,
)

_TRIES = 5


@dataclass
class PlannedSplit:
    split: Split
    folder: str
    item_scores: bool
    predictions: bool
    truth: bool
    # The names of the item's files that its tasks' evaluators read.
    files: set[str] = field(default_factory=set)

    @property
    def is_listed(self) -> bool:
        return self.predictions or self.truth


@dataclass(frozen=True)
class PlannedEntry:
    scoring_id: int
    item_count: int
    split: PlannedSplit
    # Its record in the index.
    json: Json


@dataclass
class Plan:
    competition_id: int
    manifest: CompetitionManifest
    options: ArchiveOptions
    # Its address, with no last slash.
    server: str
    made: datetime
    # By path. A leaderboard's path lacks the extension, since it comes in several formats.
    manifests: dict[str, Manifest] = field(default_factory=dict)
    boards: dict[str, Json] = field(default_factory=dict)
    overall: dict[str, Json] = field(default_factory=dict)
    overall_phases: dict[str, str] = field(default_factory=dict)
    images: dict[str, StoredFile] = field(default_factory=dict)
    withheld_phases: list[str] = field(default_factory=list)
    splits: list[PlannedSplit] = field(default_factory=list)
    entries: list[PlannedEntry] = field(default_factory=list)
    # Members and affiliations, by the name of each team that has an entry.
    teams: dict[str, Json] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return portable(f"{self.manifest.name[:40]}-archive".replace(".", "-"))

    @property
    def url(self) -> str:
        return f"{self.server}/competitions/{self.manifest.name}"

    @property
    def title(self) -> str:
        return self.manifest.title or self.manifest.name


def make(store: Store, who: Viewer, name: str, options: ArchiveOptions) -> Plan:
    """Call it in a request, outside any transaction."""
    for _ in range(_TRIES):
        with store.read() as session:
            competition = organized_competition(session, who, name, "export its archive")
            before, rules = _state(session, competition), ArchivePolicy(who, competition, options)
            plan = _Planner(session, competition, rules).run()
        for path, phase in plan.overall_phases.items():
            ranking = overall.read(store, rules.reader, name, phase)
            entries = [entry | plan.teams.get(entry["team"], {}) for entry in ranking["entries"]]
            plan.overall[path] = ranking | {"entries": entries}
        # Otherwise a leaderboard might show one score, and the entry's folder hold the items of another.
        with store.read() as session:
            if _state(session, competition) == before:
                return plan
    raise Conflict("The leaderboards keep changing. Try again once the entries have been scored.")


def _state(session: Session, competition: Competition) -> set[object]:
    query = sa.select(Scoring.id, Submission.status, Submission.final, Submission.baseline).join(Submission)
    query = query.join(Leaderboard).join(Phase).where(Scoring.current, Phase.competition_id == competition.id)
    return set(session.execute(query))


class _Planner:
    def __init__(self, session: Session, competition: Competition, rules: ArchivePolicy) -> None:
        self._session, self._competition, self._rules, self._names = session, competition, rules, PortableNames()
        server = flask.request.url_root.rstrip("/")
        self._plan = Plan(competition.id, competition.manifest, rules.options, server, clock.now())
        self._paths: dict[object, str] = {}
        self._splits: dict[Split, PlannedSplit] = {}
        teams = session.scalars(of_competition(competition)) if rules.options.members else ()
        self._teams = {one.account_id: {"members": one.members, "affiliations": one.affiliations} for one in teams}

    def run(self) -> Plan:
        plan, rules = self._plan, self._rules
        plan.manifests["manifests/competition.yaml"] = manifests.competition(self._competition)
        self._add_images()
        for phase in self._competition.phases:
            if all(policy.sees_scores(rules.reader, board) for board in phase.leaderboards):
                for board in phase.leaderboards:
                    self._add_board(board)
                if plan.manifest.overall:
                    plan.overall_phases[self._ranking_path(phase, "overall")] = phase.name
            else:
                plan.withheld_phases.append(phase.name)
            for board in phase.leaderboards:
                self._manifests_of(board)
        plan.splits = list(self._splits.values())
        for version, path in self._paths.items():
            if isinstance(version, DatasetVersion):
                own = [split for split in self._splits if split.dataset is version]
                plan.manifests[path] = manifests.dataset(self._session, rules, version, own)
            elif isinstance(version, MethodVersion):
                plan.manifests[path] = manifests.evaluator(rules, version)
            elif isinstance(version, TaskVersion):
                plan.manifests[path] = version.manifest
        return plan

    def _add_images(self) -> None:
        """Only those that the manifest shows, since nobody else knows the others' names."""
        texts = self._plan.manifest.description, self._plan.manifest.rules
        shown = {markdown.image_name(path) for text in texts for path in markdown.image_paths(text)}
        for image in self._session.scalars(page_images.of_competition(self._competition)):
            if image.name in shown:
                self._plan.images[self._names.new("manifests", "images", image.name)] = image.file

    def _add_board(self, board: Leaderboard) -> None:
        shown = leaderboards.leaderboard(self._session, self._rules.reader, board)
        path = self._ranking_path(board.phase, board.task.name)
        self._plan.boards[path] = shown
        self._split_of(board)
        own: dict[Submission, None] = {}
        for entry in shown["entries"]:
            submission = self._session.get_one(Submission, entry["submission"])
            entry |= self._published(submission)
            if submission.leaderboard is board:
                own[submission] = None
        self._plan.entries += [self._entry(submission, f"{path}.json") for submission in own]

    def _ranking_path(self, phase: Phase, name: str) -> str:
        return self._names.new("leaderboards", phase.name, f"{name}.json").removesuffix(".json")

    def _published(self, submission: Submission) -> Json:
        """What takes the place of the same keys in a leaderboard, whoever that was made for."""
        team, version = self._teams.get(submission.account_id, {"members": [], "affiliations": []}), submission.version
        if not submission.baseline:
            self._plan.teams[submission.account.name] = team
        return team | {
            "description": submission.description if self._rules.holds_description(submission) else "",
            "digest": version.digest if version and self._rules.holds_digest(submission) else None,
        }

    def _entry(self, submission: Submission, leaderboard: str) -> PlannedEntry:
        scoring = submission.current_scoring
        assert scoring is not None
        split, evaluator = self._split_of(scoring), scoring.evaluator
        folder = self._names.new("entries", f"{submission.account.name[:24]}-{submission.id[:8]}")
        ports = evaluator.manifest.inputs.items()
        record = {
            "submission": submission.id,
            "team": submission.account.name,
            "method": submission.name,
            "digest": self._published(submission)["digest"],
            "leaderboard": leaderboard,
            "manifests": self._manifests_of(scoring),
            "evaluator": {
                "name": evaluator.method.name,
                "version": evaluator.number,
                "bundled": evaluator.bundled,
                "digest": evaluator.digest if self._rules.holds_evaluator_digest(evaluator) else None,
                "defaults": {name: port.default for name, port in ports if port.default is not None},
            },
            "split": split.folder,
            "folder": folder if split.item_scores else None,
            "predictions": split.predictions,
        }
        return PlannedEntry(scoring.id, sum(score.item_count for score in scoring.scores), split, record)

    def _manifests_of(self, pins: Leaderboard | Scoring) -> dict[str, str]:
        """Returns their paths. A score that awaits a re-score has other versions than its leaderboard."""
        dataset = pins.split.dataset
        used: dict[str, tuple[TaskVersion | MethodVersion | DatasetVersion, str]] = {
            "task": (pins.task, pins.task.name),
            "evaluator": (pins.evaluator, pins.evaluator.method.name),
            "dataset": (dataset, dataset.name),
        }
        for kind, (version, name) in used.items():
            if version not in self._paths:
                self._paths[version] = self._names.new("manifests", f"{kind}s", f"{name[:50]}-v{version.number}.yaml")
        return {kind: self._paths[version] for kind, (version, _) in used.items()}

    def _split_of(self, pins: Leaderboard | Scoring) -> PlannedSplit:
        session, rules, split = self._session, self._rules, pins.split
        if split not in self._splits:
            self._splits[split] = PlannedSplit(
                split,
                self._names.new("data", f"{split.dataset.name[:30]}-v{split.dataset.number}", split.name[:30]),
                item_scores=rules.holds_item_scores(session, split),
                predictions=rules.holds_predictions(session, split),
                truth=rules.holds_truth(session, split),
            )
        self._splits[split].files |= dataset_files(pins.task.manifest)
        return self._splits[split]
