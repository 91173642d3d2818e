from diva_platform.files.shapes import TYPES
from diva_platform.schemas.base import (
    ReplySchema,
    boolean,
    choice,
    integer,
    list_of,
    map_of,
    nested,
    number,
    pair_of,
    string,
    uri,
)


class LegendEntrySchema(ReplySchema):
    colour = string("As `#rrggbb`.")
    meaning = string()


class LayerSchema(ReplySchema):
    width = integer()
    height = integer()
    levels = integer("Level 0 is the full size, and each further level halves it.")
    tile_pixels = integer("The side of a tile.")
    tiles = string("The address of a tile, with `{level}`, `{x}` and `{y}` to fill in.")
    legend = list_of(LegendEntrySchema)


class ShapeVerdictSchema(LegendEntrySchema):
    name = string()
    error = boolean("Whether a shape with this verdict is an error.")
    count = integer("Its shapes, with those that a limit has cut.")


class ShapeSchema(ReplySchema):
    type = choice(TYPES)
    points = list_of(pair_of(number(), "x and y."), "A box has two opposite corners. A line is open.")
    verdict = string("The `name` of one of the scene's verdicts.")
    label = string("Which thing this is. It may be empty.")
    figures = map_of(number(null=True), "By name.")


class TextPartSchema(ReplySchema):
    truth = string()
    prediction = string("The same as `truth` where it is right.")


class ColouredCopySchema(ReplySchema):
    port = string("The output.")
    name = string("The name under which it is saved.")
    url = uri()


class SceneSchema(ReplySchema):
    status = choice(["not-drawn", "drawing", "ready"])
    page = nested(LayerSchema, null=True)
    overlay = nested(LayerSchema, "The errors or the output.", null=True)
    size = pair_of(number(), "The page's width and height in the shapes' pixels, if that is known.", null=True)
    verdicts = list_of(ShapeVerdictSchema, "The legend of the shapes.")
    shapes = list_of(ShapeSchema, "Errors come first.")
    differences = map_of(list_of(TextPartSchema), "By detail: two texts in parts, in reading order.", optional=True)
    coloured = list_of(ColouredCopySchema, "The outputs that are label images, in visible colours.")
    notes = list_of(string(), "Why a layer or a shape is missing.")
    terms_url = uri("The dataset to which the caller needs access to see all of the scene.", optional=True)
