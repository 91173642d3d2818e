from diva_platform.schemas.base import ReplySchema, choice, integer, list_of, nested, string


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


class SceneSchema(ReplySchema):
    status = choice(["not-drawn", "drawing", "ready"])
    page = nested(LayerSchema, null=True)
    overlay = nested(LayerSchema, "The errors or the output.", null=True)
    notes = list_of(string(), "Why a layer is missing.")
