"""The dataclasses that hold a validated manifest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import ClassVar, Literal

Value = str | int | float | bool


class PortType(StrEnum):
    FILE = "file"
    FOLDER = "folder"
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    CHOICE = "choice"
    TEXT = "text"


class Mode(StrEnum):
    ITEM = "item"
    SET = "set"


class Publish(StrEnum):
    OPEN_SOURCE = "open-source"
    CLOSED_SOURCE = "closed-source"
    PRIVATE = "private"


class Way(StrEnum):
    """A way of taking part."""

    IMAGE = "image"
    ARCHIVE = "archive"
    PROGRAM = "program"
    WINDOWS = "windows"
    VM = "vm"
    RESULTS = "results"
    ONLINE = "online"


@dataclass(frozen=True)
class Port:
    type: PortType = PortType.FILE
    # The name that stands for a file or folder in the command; its extension is the file's format.
    file: str | None = None
    # More extensions that a file port accepts, without the dot; "*" accepts anything.
    formats: tuple[str, ...] = ()
    default: Value | None = None
    min: float | None = None
    max: float | None = None
    choices: tuple[str, ...] = ()
    # An optional file or folder may be absent, as an input or as an output.
    optional: bool = False
    description: str = ""
    # For a label image: the name of each class, by its label in decimal.
    classes: Mapping[str, str] | None = None

    @property
    def is_path(self) -> bool:
        return self.type in (PortType.FILE, PortType.FOLDER)


@dataclass(frozen=True)
class Limits:
    cpus: float = 1
    memory_bytes: int = 2 * 2**30
    timeout_seconds: float = 600
    output_bytes: int = 2**30
    processes: int = 512


@dataclass(frozen=True)
class About:
    """What the catalogue shows. In YAML these fields stand at the top level."""

    description: str = ""
    authors: tuple[str, ...] = ()
    licence: str = ""
    citation: str = ""
    source: str = ""


@dataclass(frozen=True)
class MethodManifest:
    kind: ClassVar[str] = "method"
    name: str
    image: str
    # The command's words. If None, registration takes the command from the image.
    command: tuple[str, ...] | None = None
    task: str | None = None
    inputs: Mapping[str, Port] = field(default_factory=dict)
    outputs: Mapping[str, Port] = field(default_factory=dict)
    limits: Limits = Limits()
    mode: Mode = Mode.ITEM
    workdir: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    # With None, a later version is published as the earlier ones are, and a new method is private.
    publish: Publish | None = None
    about: About = About()
    # More paths at which the output folder is mounted, for a program that names its outputs itself.
    output_folders: tuple[str, ...] = ()
    # The program reports a failure by writing text to this file in the output folder.
    error_file: str | None = None


@dataclass(frozen=True)
class EvaluatorManifest(MethodManifest):
    """Its outputs default to `report: report.json`."""

    kind: ClassVar[str] = "evaluator"
    # Required with `mode: item`: what a failed item scores.
    worst: float | None = None
    checks_results: bool = False
    # When results are checked, these ports get the item's input of the same name.
    checks_against: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    name: str
    # "owner/name" or "owner/name/version". A bare name is the owner's own method, or else a bundled one.
    method: str
    # Maps each port to "input.PORT" or "STEP.PORT".
    wiring: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class PipelineOutput(Port):
    # The step's output that it comes from, as "STEP.PORT".
    source: str = ""


@dataclass(frozen=True)
class PipelineManifest(MethodManifest):
    """A method that has steps in place of an image and a command."""

    kind: ClassVar[str] = "pipeline"
    image: str = ""
    outputs: Mapping[str, PipelineOutput] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Table:
    """How one file for a whole set is cut into items."""

    # "csv": a header and a row for each item. "lines": each line starts with its item's name.
    format: str
    # For csv, the column that names the item (a header, or a number from 1). Without it, rows go by position.
    key: str | None = None


@dataclass(frozen=True)
class SourceTable(Table):
    # A pattern, which may hold {split} and {group}.
    path: str = ""
    # Maps the name of one of the source's `files` to the column with the address from which it can be fetched.
    urls: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    # Maps the name of each of an item's files to a path pattern.
    files: Mapping[str, str] = field(default_factory=dict)
    # Maps the name of an item's file to a table that holds that file's content for many items.
    tables: Mapping[str, SourceTable] = field(default_factory=dict)
    split: str | None = None
    group: str | None = None
    items: tuple[str, ...] | None = None


@dataclass(frozen=True)
class DatasetManifest:
    kind: ClassVar[str] = "dataset"
    name: str
    sources: tuple[Source, ...]
    root: str | None = None
    groups: Mapping[str, str] = field(default_factory=dict)
    public: tuple[str, ...] = ()
    inputs_public: tuple[str, ...] = ()
    terms: str = ""
    # Whether an organizer must approve each download of the public files.
    approval: bool = False
    # Whether the truth was drawn on what a viewer shows ("shown"), or on the stored pixels ("stored").
    orientation: str | None = None
    about: About = About()

    @property
    def keeps_stored_pixels(self) -> bool:
        return self.orientation == "stored"


@dataclass(frozen=True)
class Ranking:
    metric: str
    better: str = "higher"
    # "group" ranks each group on its own.
    per: str | None = None

    @property
    def is_per_group(self) -> bool:
        return self.per == "group"


@dataclass(frozen=True)
class TaskManifest:
    kind: ClassVar[str] = "task"
    name: str
    arguments: tuple[str, ...]
    # A file port gets the item's file of the same name.
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    evaluator: str
    # Maps each of the evaluator's ports to "dataset.FILE" or "method.PORT".
    wiring: Mapping[str, str]
    rank: Ranking
    limits: Limits = Limits()
    options: Mapping[str, Value] = field(default_factory=dict)
    # Maps a folder input to the public split that fills it for every entrant, as FILE/ITEM.EXTENSION.
    mounts: Mapping[str, str] = field(default_factory=dict)
    # This is set if result files come as one table for the whole set.
    results: Table | None = None
    # True if result files may leave items out, as in a task where no file means that nothing was found.
    allow_missing: bool = False
    description: str = ""


@dataclass(frozen=True)
class PublishedFigure:
    """A result from a paper, listed beside a leaderboard."""

    task: str
    method: str
    score: float
    citation: str
    team: str = ""
    # This is set only if each group has its own ranking.
    group: str | None = None


@dataclass(frozen=True)
class Phase:
    name: str
    split: str
    opens: datetime | None = None
    closes: datetime | None = None
    per_team: int | None = None
    per_day: int | None = None
    run: Literal["on-submit", "by-organizer"] = "on-submit"
    results: Literal["at-once", "on-release"] = "at-once"
    ways: tuple[Way, ...] = (Way.IMAGE, Way.ARCHIVE)
    modes: tuple[Mode, ...] = (Mode.ITEM,)
    # How many of a team's entries are ranked: those that it chooses, else its latest.
    finals_per_team: int | None = None
    # An earlier phase on the same split, whose entries are ranked together with this one's.
    compare_with: str | None = None
    published: tuple[PublishedFigure, ...] = ()


@dataclass(frozen=True)
class CompetitionTask:
    name: str
    dataset: str


@dataclass(frozen=True)
class CompetitionManifest:
    kind: ClassVar[str] = "competition"
    name: str
    # In YAML a task is its name, or {name, dataset}; the top-level `dataset` is the default.
    tasks: tuple[CompetitionTask, ...]
    phases: tuple[Phase, ...]
    signup: Literal["open", "approved", "by-invitation"] = "open"
    title: str = ""
    # Both are Markdown. A team accepts the rules when it joins.
    description: str = ""
    rules: str = ""
    # The accounts that run it beside its owner.
    organizers: tuple[str, ...] = ()
    # The images on which a Linux program may run, by the name that entrants choose; the first is the default.
    base_images: Mapping[str, str] = field(default_factory=dict)
    # How the teams of each phase are ranked across the tasks, if they are.
    overall: Literal["mean-rank", "mean-score"] | None = None


Manifest = MethodManifest | DatasetManifest | TaskManifest | CompetitionManifest
