"""The schemas of datasets, tasks and competitions."""

import re
from datetime import UTC, datetime
from typing import Any

from marshmallow import fields, validate

from diva_evaluators.table_formats import FORMATS, table_format
from diva_platform.manifests import model
from diva_platform.manifests.fields import (
    POSITIVE,
    Many,
    Record,
    Scalar,
    Short,
    Text,
    Words,
    identifier,
    mapping,
    matching,
    one_of,
    refuse,
    slug,
)
from diva_platform.manifests.method_schemas import DescribedSchema, LimitsSchema, check_ports, ports
from diva_platform.manifests.model import Mode, PortType, Way

_NOT_EMPTY = validate.Length(1, 1000, error="Give at least one.")


class TableSchema(Record):
    model = model.Table
    format = one_of(*FORMATS, required=True)
    key = Text()


class SourceTableSchema(TableSchema):
    model = model.SourceTable
    path = Text(required=True)
    urls = mapping(identifier(), Text())

    def build(self, data: dict[str, Any]) -> object:
        if data.get("urls") and not table_format(data["format"]).has_columns:
            raise refuse("urls", "Addresses can only come from a column of a CSV file.")
        return super().build(data)


class SourceSchema(Record):
    model = model.Source
    files = mapping(identifier(), Text())
    tables = mapping(identifier(), fields.Nested(SourceTableSchema))
    split = Text(200)
    group = Text(200)
    items = Many(Text(200))

    def build(self, data: dict[str, Any]) -> object:
        files, tables = data.get("files", {}).values(), data.get("tables", {}).values()
        patterns = [*files, *(table.path for table in tables)]
        if not patterns:
            raise refuse("files", "A source needs `files` or `tables`.")
        for pattern in files:
            if "{item}" not in pattern:
                raise refuse("files", f"{pattern!r} needs {{item}} where the item's name stands.")
        for pattern in patterns:
            if "split" not in data and "{split}" not in pattern:
                raise refuse("split", f"{pattern!r} has no {{split}}, so the source needs `split`.")
            if re.match(r"/|(.*/)?\.\./", pattern):
                raise refuse("files", f"{pattern!r} leads out of `root`. Set `root` to a folder that holds it.")
        for table in tables:
            for name in table.urls:
                _check_fetched(name, table, data)
        return super().build(data)


def _check_fetched(name: str, table: model.SourceTable, source: dict[str, Any]) -> None:
    """A row must be enough to tell where its file is saved."""
    if (pattern := source.get("files", {}).get(name)) is None:
        raise refuse("files", f"`urls` names {name}, so say where to save it, such as {name}: images/{{item}}.jpg.")
    known = {
        "{item}",
        *re.findall(r"\{\w+\}", table.path),
        *(f"{{{key}}}" for key in ("split", "group") if key in source),
    }
    if unknown := set(re.findall(r"\{\w+\}|\*", pattern)) - known:
        raise refuse("files", f"{name} is fetched to {pattern!r}, but no row says what {min(unknown)} stands for.")


class DatasetSchema(DescribedSchema):
    model = model.DatasetManifest
    sources = fields.List(fields.Nested(SourceSchema), required=True, validate=_NOT_EMPTY)
    root = Text()
    groups = mapping(Text(200), Text(200))
    public = Many(Text(200))
    inputs_public = Many(Text(200))
    terms = Text(20_000)
    approval = fields.Boolean()
    orientation = one_of("shown", "stored")

    def build(self, data: dict[str, Any]) -> object:
        if both := set(data.get("public", ())) & set(data.get("inputs_public", ())):
            raise refuse(
                "inputs_public",
                f"{min(both)!r} is also under `public`, which hands out its truth. Choose one.",
            )
        return super().build(data)


class RankingSchema(Record):
    model = model.Ranking
    metric = Text(200, required=True)
    better = one_of("higher", "lower")
    per = one_of("group")


class TaskSchema(Record):
    model = model.TaskManifest
    name = slug(required=True)
    description = Text(20_000)
    arguments = Words(required=True)
    inputs = ports(required=True)
    outputs = ports(required=True)
    limits = fields.Nested(LimitsSchema)
    evaluator = slug(required=True)
    options = mapping(identifier(), Scalar())
    wiring = mapping(
        identifier(), matching(r"(dataset|method)\.\w+", "Write dataset.FILE or method.PORT."), required=True
    )
    rank = Short(RankingSchema, "metric", required=True)
    mounts = mapping(identifier(), Text(200))
    results = fields.Nested(TableSchema)
    allow_missing = fields.Boolean()

    def build(self, data: dict[str, Any]) -> object:
        inputs, outputs = data["inputs"], data["outputs"]
        check_ports(inputs, outputs)
        wired = {source.removeprefix("method.") for source in data["wiring"].values() if source.startswith("method.")}
        if not wired or wired - outputs.keys():
            raise refuse("wiring", f"Wire the method's output to the evaluator. Its outputs are: {', '.join(outputs)}.")
        folders = {name for name, port in inputs.items() if port.type is PortType.FOLDER}
        if folders != data.get("mounts", {}).keys():
            raise refuse("mounts", "Each folder input, and no other, needs the split that fills it.")
        if any(not port.is_path and port.default is None for port in inputs.values()):
            raise refuse("inputs", "A task's parameter needs a default, since no item supplies it.")
        if "results" in data and len(outputs) != 1:
            raise refuse("results", "Results can come as one table only where the task has one output.")
        return super().build(data)


def zoned_time(**options: Any) -> fields.AwareDateTime:
    wanted = 'Write a time with its zone, such as "2027-06-25T23:59:00+02:00".'
    # A time near the year 1 or 9999 cannot be converted to another zone.
    plausible = validate.Range(datetime(1900, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC), error=wanted)
    messages: dict[str, Any] = {"invalid": wanted, "invalid_awareness": wanted}
    return fields.AwareDateTime(validate=plausible, error_messages=messages, **options)


class PublishedFigureSchema(Record):
    model = model.PublishedFigure
    task = slug(required=True)
    method = Text(200, validate.Length(min=1), required=True)
    score = fields.Float(required=True)
    citation = Text(2000, validate.Length(min=1), required=True)
    team = Text(200)
    group = Text(200)


class PhaseSchema(Record):
    model = model.Phase
    name = slug(required=True)
    split = Text(200, required=True)
    opens = zoned_time()
    closes = zoned_time()
    per_team = fields.Integer(validate=POSITIVE)
    per_day = fields.Integer(validate=POSITIVE)
    run = one_of("on-submit", "by-organizer")
    results = one_of("at-once", "on-release")
    ways = Many(fields.Enum(Way, by_value=True), validate=_NOT_EMPTY)
    modes = Many(fields.Enum(Mode, by_value=True), validate=_NOT_EMPTY)
    finals_per_team = fields.Integer(validate=POSITIVE)
    compare_with = slug()
    published = fields.List(fields.Nested(PublishedFigureSchema), validate=validate.Length(max=1000))

    def build(self, data: dict[str, Any]) -> object:
        if "opens" in data and "closes" in data and data["opens"] >= data["closes"]:
            raise refuse("closes", "This is not after `opens`.")
        return super().build(data)


class CompetitionTaskSchema(Record):
    model = model.CompetitionTask
    name = slug(required=True)
    dataset = slug(load_default="")


class CompetitionSchema(Record):
    model = model.CompetitionManifest
    name = slug(required=True)
    title = Text(200)
    signup = one_of("open", "approved", "by-invitation")
    description = Text(100_000)
    rules = Text(100_000)
    organizers = Many(Text(64), validate=validate.Length(max=100))
    dataset = slug(load_only=True)
    tasks = Many(Short(CompetitionTaskSchema, "name"), required=True, validate=_NOT_EMPTY)
    phases = fields.List(fields.Nested(PhaseSchema), required=True, validate=_NOT_EMPTY)
    base_images = mapping(slug(), Text(500))
    overall = one_of("mean-rank", "mean-score")

    def build(self, data: dict[str, Any]) -> object:
        default = data.pop("dataset", "")
        data["tasks"] = tuple(model.CompetitionTask(task.name, task.dataset or default) for task in data["tasks"])
        if not all(task.dataset for task in data["tasks"]):
            raise refuse("dataset", "Name the dataset, here or for each task.")
        for key in ("tasks", "phases"):
            if len({one.name for one in data[key]}) < len(data[key]):
                raise refuse(key, "Two of these have the same name.")
        if any(Way.PROGRAM in phase.ways for phase in data["phases"]) and not data.get("base_images"):
            raise refuse("base_images", "A phase takes programs, so offer an image for them to run on.")
        _check_comparisons(data["phases"], [task.name for task in data["tasks"]])
        return super().build(data)


def _check_comparisons(phases: tuple[model.Phase, ...], tasks: list[str]) -> None:
    for position, phase in enumerate(phases):
        comparable = [one.name for one in phases[:position] if one.split == phase.split and not one.compare_with]
        if phase.compare_with not in (None, *comparable):
            raise refuse(
                "phases",
                f"{phase.name} cannot be compared with {phase.compare_with!r}. Name an earlier phase on the same "
                "split, which has no `compare_with` of its own.",
            )
        if stray := next((figure.task for figure in phase.published if figure.task not in tasks), None):
            raise refuse("phases", f"A published figure names the task {stray!r}. The tasks are: {', '.join(tasks)}.")
