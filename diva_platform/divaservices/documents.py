"""Validates the JSON document of a registration, and normalizes its older spellings."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

from marshmallow import EXCLUDE, INCLUDE, Schema, ValidationError, fields, post_load, pre_load, validate

from diva_platform.errors import Invalid
from diva_platform.manifests.fields import Text, matching, one_of
from diva_platform.manifests.loading import problems
from diva_platform.store.models import Json

MAX_ENTRIES = 100
MAX_NESTING = 20
RESERVED = ("outputFolder", "resultFile")
_IN_ADDRESS = validate.Regexp(
    r"(?![\s.]*\Z)[^/\\\x00-\x1f]*\Z", error="This goes into an address, so it holds no slash."
)


class _OpenSchema(Schema):
    class Meta:
        unknown = INCLUDE


class _MimeTypes(Schema):
    allowed = fields.List(Text(200), required=True, validate=validate.Length(1, MAX_ENTRIES))
    default = Text(200, required=True)


class _Options(_OpenSchema):
    required = fields.Boolean(load_default=False)


class _TypedOptions(_OpenSchema):
    mimeTypes = fields.Nested(_MimeTypes, required=True)

    @pre_load
    def _from_early_spelling(self, data: Any, **_: Any) -> Any:
        kind = data.get("mimeType") if isinstance(data, dict) else None
        return {"mimeTypes": {"allowed": [kind], "default": kind}} | data if kind else data

    @post_load
    def _with_early_spelling(self, data: Json, **_: Any) -> Json:
        return data | {"mimeType": data["mimeTypes"]["default"]}


class _FileOptions(_TypedOptions, _Options):
    pass


class _OutputFileOptions(_TypedOptions):
    visualization = fields.Boolean(load_default=False)
    filename = Text(200)


class _Number(fields.Float):
    """A whole number stays an integer, because some clients parse it as one."""

    def _deserialize(self, *args: Any, **kwargs: Any) -> float:
        number = super()._deserialize(*args, **kwargs)
        return int(number) if number.is_integer() else number


class _NumberOptions(_Options):
    default = _Number(required=True)
    min = _Number()
    max = _Number()


class _TextOptions(_Options):
    default = Text(10_000, required=True)
    min = _Number()
    max = _Number()


class _SelectOptions(_Options):
    values = fields.List(Text(), required=True)
    default = fields.Integer(required=True)

    @post_load
    def _check_default(self, data: Json, **_: Any) -> Json:
        if not 0 <= data["default"] < len(data["values"]):
            raise ValidationError("This is a position in `values`, from 0.", "default")
        return data


class _Highlighter(_OpenSchema):
    type = one_of("rectangle", "polygon", "circle", "line", required=True)


def _named(options: type[Schema], *, required: bool = True) -> Schema:
    nested = fields.Nested(options, required=True) if required else fields.Nested(options, load_default=dict)
    own = {"name": Text(64, validate.Length(min=1), required=True), "description": Text(load_default="")}
    return _OpenSchema.from_dict({**own, "options": nested})()


class _Tagged(fields.Field[Json]):
    """An object with exactly one key, which names its type."""

    def __init__(self, **schemas: Schema) -> None:
        super().__init__()
        self._schemas = schemas

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Json:
        if not (isinstance(value, dict) and len(value) == 1 and value.keys() <= self._schemas.keys()):
            raise ValidationError(f"This must be an object with one key, from: {', '.join(self._schemas)}.")
        return {tag: self._schemas[tag].load(body) for tag, body in value.items()}


class _General(_OpenSchema):
    name = Text(50, validate.Length(min=2), _IN_ADDRESS, required=True)
    description = Text(20_000, validate.Length(min=5), required=True)
    author = Text(required=True)
    type = Text(50, validate.Length(min=3), _IN_ADDRESS, required=True)
    email = Text(required=True)


class _Method(Schema):
    imageName = Text(500, required=True)
    executable_path = matching(r"\S.*", "This must be the program's path in the image.", required=True)
    executableType = one_of("bash", "java", "matlab", load_default="bash")
    testData = Text(load_default=None)

    @pre_load
    def _require_image(self, data: Any, **_: Any) -> Any:
        if isinstance(data, dict) and data.get("imageType") != "docker":
            raise ValidationError(
                'This server builds no image from a zip. Give "imageType": "docker" with an "imageName", '
                "or enter the zip with 'diva submit --program'.",
                "imageType",
            )
        return data


_INPUT = _Tagged(
    file=_named(_FileOptions),
    folder=_named(_Options, required=False),
    number=_named(_NumberOptions),
    text=_named(_TextOptions),
    select=_named(_SelectOptions),
    checkbox=_named(_NumberOptions),
    highlighter=_Highlighter(),
    outputFolder=_OpenSchema(),
    resultFile=_OpenSchema(),
)
_OUTPUT = _Tagged(
    file=_named(_OutputFileOptions),
    folder=_named(_OpenSchema, required=False),
    number=_named(_OpenSchema, required=False),
)


class _Document(Schema):
    general = fields.Nested(_General, required=True)
    input = fields.List(_INPUT, required=True, validate=validate.Length(max=MAX_ENTRIES))
    output = fields.List(_OUTPUT, load_default=list, validate=validate.Length(max=MAX_ENTRIES))
    method = fields.Nested(_Method(unknown=EXCLUDE), required=True)


@dataclass(frozen=True)
class Entry:
    """An input or output of a description."""

    tag: str
    body: Json
    # The name of its port in the manifest.
    port: str

    @property
    def name(self) -> str:
        """The name that clients use for it."""
        return str(self.body["name"]) if self.tag not in (*RESERVED, "highlighter") else self.tag

    @property
    def options(self) -> Json:
        options: Json = self.body.get("options", {})
        return options


def load(body: object) -> tuple[Json, Json]:
    """Returns the description, which anyone may see, and the document's `method` part."""
    document = load_with(_Document(), body)
    method = document.pop("method")
    del document["general"]["email"]
    names = [entry.name for entry in entries(document)[0] if entry.tag != "outputFolder"]
    if twice := [name for name in names if names.count(name) > 1]:
        raise Invalid(f"input: {twice[0]!r} is there twice. Give each input its own name.")
    return document, method


def load_with(schema: Schema, body: object) -> Json:
    _check_nesting(body)
    try:
        document: Json = schema.load(body)  # type: ignore[arg-type]
    except ValidationError as error:
        found = [f"{'.'.join(map(str, path)) or 'The body'}: {text}" for path, text in problems(error.messages)]
        raise Invalid(" ".join(found[:10])) from None
    return document


def entries(description: Json) -> tuple[list[Entry], list[Entry]]:
    """Returns the inputs and the outputs. A name is changed only if it is not a valid, unique port name."""
    taken: set[str] = set()

    def entry(tagged: Json) -> Entry:
        [(tag, body)] = tagged.items()
        word = re.sub(r"[^A-Za-z0-9_]", "_", Entry(tag, body, "").name)
        word = word if word[0].isalpha() else f"p{word[:63]}"
        spares = (f"{word[:60]}_{number}" for number in itertools.count(2))
        port = next(one for one in itertools.chain([word], spares) if one not in taken)
        if tag != "outputFolder":
            taken.add(port)
        return Entry(tag, body, port)

    return [entry(one) for one in description["input"]], [entry(one) for one in description["output"]]


def _check_nesting(body: object) -> None:
    """Unknown keys are kept, stored and sent to clients, so their depth is limited too."""
    level = [body]
    for _ in range(MAX_NESTING):
        nests = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list))
        level = [inner for nest in nests for inner in nest]
    if level:
        raise Invalid(f"The JSON is nested more than {MAX_NESTING} deep.")
