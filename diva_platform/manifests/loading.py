"""Manifests to and from YAML and JSON."""

from collections.abc import Callable, Iterator
from typing import Any

import yaml
from marshmallow import Schema, ValidationError

from diva_platform.errors import Invalid
from diva_platform.manifests import yaml_parser
from diva_platform.manifests.competition_schemas import CompetitionSchema, DatasetSchema, TaskSchema
from diva_platform.manifests.fields import suggest
from diva_platform.manifests.method_schemas import EvaluatorSchema, MethodSchema
from diva_platform.manifests.model import Manifest
from diva_platform.manifests.pipelines import PipelineSchema
from diva_platform.manifests.yaml_parser import KeyPath

SCHEMAS: dict[str, Schema] = {
    "method": MethodSchema(),
    "evaluator": EvaluatorSchema(),
    "pipeline": PipelineSchema(),
    "dataset": DatasetSchema(),
    "task": TaskSchema(),
    "competition": CompetitionSchema(),
}
# Each of these keys belongs to only one kind, so it shows which `kind` was forgotten.
_KIND_OF = {"sources": "dataset", "phases": "competition", "wiring": "task", "steps": "pipeline", "worst": "evaluator"}
_MAPPINGS = {
    "inputs",
    "outputs",
    "env",
    "files",
    "tables",
    "groups",
    "options",
    "wiring",
    "mounts",
    "base_images",
    "classes",
}


def parse(text: str | bytes, filename: str) -> list[Manifest]:
    """Returns every manifest in a YAML file."""
    documents = yaml_parser.read(text, filename)
    if not documents:
        raise Invalid(f"{filename} is empty.")
    return [_load(one.value, lambda path, one=one: f"{filename}, line {one.line_of(path)}: ") for one in documents]  # type: ignore[misc]


def from_json(document: object) -> Manifest:
    return _load(document, lambda _: "")


def to_json(manifest: Manifest) -> dict[str, Any]:
    return {"kind": manifest.kind, **SCHEMAS[manifest.kind].dump(manifest)}


def to_yaml(*manifests: Manifest) -> str:
    """`parse` gives the same manifests back."""
    return yaml.dump_all(map(to_json, manifests), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only double quotes keep YAML's other line breaks as they are.
        style = '"' if {*"\x85\u2028\u2029"} & {*data} else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def _load(document: object, place: Callable[[KeyPath], str]) -> Manifest:
    if not isinstance(document, dict):
        raise Invalid(f"{place(())}a manifest is a mapping, with lines such as 'name: ink-layout'.")
    kind = str(document.get("kind") or "method")
    if kind not in SCHEMAS:
        raise Invalid(f"{place(('kind',))}kind: there is no kind {kind[:40]!r}. {suggest(kind, list(SCHEMAS))}")
    if "kind" not in document and (meant := next((_KIND_OF[key] for key in document if key in _KIND_OF), None)):
        raise Invalid(f"{place(())}without `kind`, this would be a method. Add the line 'kind: {meant}'.")
    try:
        manifest: Manifest = SCHEMAS[kind].load({key: value for key, value in document.items() if key != "kind"})
    except ValidationError as error:
        first, *others = (f"{place(path)}{'.'.join(map(str, path))}: {text}" for path, text in problems(error.messages))
        raise Invalid(first, others[:50]) from None
    return manifest


def problems(messages: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Flattens marshmallow's messages."""
    if not isinstance(messages, dict):
        yield path, " ".join(map(str, messages)) if isinstance(messages, list) else str(messages)
        return
    for key, inner in messages.items():
        # A mapping's messages are filed under "key" and "value", two levels below its own name.
        is_wrapper = key == "_schema" or (key in ("key", "value") and len(path) >= 2 and path[-2] in _MAPPINGS)
        yield from problems(inner, path if is_wrapper else (*path, key))
