"""A scene: a page, and what is laid over it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import inputs, pictures
from diva_platform.errors import Invalid
from diva_platform.files import shapes, tiles
from diva_platform.files.formats import safe_name
from diva_platform.manifests.compatibility import format_of
from diva_platform.manifests.model import Port
from diva_platform.runs import drawings, reports
from diva_platform.schemas.pictures import LayerSchema
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Files, ItemResult, Json, Run, RunStatus, Scoring

# So many of a run's outputs are searched for shapes, and so many for labels.
MAX_SEARCHED_OUTPUTS = 4


@dataclass(frozen=True)
class OutputImage:
    layer: tiles.Layer
    coloured_name: str


@dataclass(frozen=True)
class Scene:
    """It holds only what the viewer may see. Each tile needs one, so large files are not read yet."""

    # By name: "page" and "overlay".
    layers: dict[str, tiles.Layer] = field(default_factory=dict)
    status: Literal["not-drawn", "drawing", "ready"] = "ready"
    # Why something is missing.
    notes: list[str] = field(default_factory=list)
    read_shapes: Callable[[], shapes.Shapes] | None = None
    # The outputs that are images, by port.
    images: dict[str, OutputImage] = field(default_factory=dict)


def of_item(session: Session, viewer: Viewer, scoring: Scoring, result: ItemResult) -> Scene:
    """For a viewer who may see the items."""
    blobs, task = session.store.blobs, scoring.task.manifest
    shown = _drawing_of(session, scoring, result)
    page = _page(blobs, inputs.item_inputs(task, result.item).values())
    # Shapes are the truth's own coordinates, so they need the dataset's terms as its files do.
    if policy.sees_pages(session, viewer, scoring):
        shown = replace(shown, layers=page | shown.layers)
    elif withheld := ["the page itself"] * bool(page) + ["the shapes of its errors"] * bool(shown.read_shapes):
        note = f"To see {' and '.join(withheld)}, log in and accept the dataset's terms on the competition's page."
        shown = replace(shown, read_shapes=None, notes=[note, *shown.notes])
    if policy.sees_outputs(session, viewer, scoring):
        shown = replace(shown, images=_images(blobs, result.outputs, task.outputs, result.item.name))
    return shown


def of_run(session: Session, viewer: Viewer, run: Run) -> Scene:
    """For a viewer who may see the run."""
    blobs, manifest = session.store.blobs, run.version.manifest
    sent = {port: run.inputs[port] for port in manifest.inputs if port in run.inputs.keys() - run.version.fixed_inputs}
    if run.version.method.is_evaluator:
        # An evaluator's other input images are labels, not pages.
        sent = {port: file for port, file in sent.items() if port == "image"}
        shown = _errors(blobs, run)
    else:
        stem = next((PurePosixPath(file["name"]).stem for file in sent.values()), "result")
        images = _images(blobs, run.outputs, manifest.outputs, stem)
        layers = {"overlay": next(iter(images.values())).layer} if images else {}
        shown = Scene(layers, read_shapes=partial(_outlines, blobs, run.outputs), images=images)
    page = _page(blobs, sent.values()) if policy.sees_uploads(session, viewer, run) else {}
    return replace(shown, layers=page | shown.layers)


def scene(store: Store, shown: Scene, address: str) -> Json:
    """Reads the shapes, and decodes the images that are not yet cut into tiles, so call it outside a transaction."""
    found = shown.read_shapes() if shown.read_shapes else shapes.Shapes()
    result: Json = {"status": shown.status, "page": None, "overlay": None, "notes": shown.notes + found.notes}
    result |= {"size": found.size, "verdicts": found.verdicts, "shapes": found.shapes, "coloured": []}
    for name, layer in shown.layers.items():
        try:
            cut = pyramid(store, layer)
        except Invalid as error:
            result["notes"].append(error.message)
            continue
        address_of_tile = f"{address}/{name}/{{level}}/{{x}}/{{y}}.webp"
        result[name] = LayerSchema.of(cut, tile_pixels=tiles.TILE_PIXELS, tiles=address_of_tile)
    for port, image in shown.images.items():
        # An image that cannot be decoded has no copy.
        with suppress(Invalid):
            if tiles.is_label_image(image.layer):
                copy = {"port": port, "name": image.coloured_name, "url": f"{address}/coloured/{port}.png"}
                result["coloured"].append(copy)
    return result


def pyramid(store: Store, layer: tiles.Layer) -> tiles.Pyramid:
    return tiles.pyramid(store.settings.home / "tiles", layer)


def coloured_copy(store: Store, image: OutputImage) -> Path:
    return tiles.coloured_copy(store.settings.home / "tiles", image.layer)


def _drawing_of(session: Session, scoring: Scoring, result: ItemResult) -> Scene:
    if not pictures.can_draw(scoring):
        return Scene()
    if pictures.is_owed(session, result):
        return Scene(status="not-drawn")
    run = pictures.run_of(session, result)
    if run and not run.finished:
        return Scene(status="drawing")
    if run and run.status is not RunStatus.SUCCEEDED:
        return Scene(notes=["The evaluator could not draw this item. Try again in ten minutes, or tell the organizer."])
    if run and ((drawn := _errors(session.store.blobs, run)).layers or drawn.read_shapes):
        return drawn
    return Scene(notes=["The submission has no readable output for this item, so there are no errors to draw."])


def _errors(blobs: Blobs, run: Run) -> Scene:
    if not (stored := run.outputs.get(reports.REPORT_PORT)):
        return Scene()
    report, folder = blobs.path(stored["sha256"]), run.outputs.get(pictures.PICTURES_PORT)
    drawn, layers = drawings.summary(report), {}
    files = blobs.listing(folder) if folder and folder.get("folder") else {}
    # Where the report names no picture, the folder's first is taken, unless that may be another item's.
    unnamed = "" if drawn.item else min(files, default="")
    if file := files.get(drawn.picture or unnamed):
        layers["overlay"] = tiles.Layer(blobs.path(file["sha256"]), file["sha256"], "errors", drawn.legend)
    notes = [f"This is the item {drawn.item}. To see another, send its files alone."] if drawn.item else []
    return Scene(layers, notes=notes, read_shapes=partial(drawings.read_shapes, report) if drawn.has_shapes else None)


def _outlines(blobs: Blobs, outputs: Files) -> shapes.Shapes:
    """The shapes of the first output file that has any."""
    files = [file for one in outputs.values() for file in (blobs.listing(one).values() if one.get("folder") else [one])]
    readable = [file for file in files if shapes.may_hold_shapes(file["name"])][:MAX_SEARCHED_OUTPUTS]
    found = (shapes.of_output(blobs.path(file["sha256"]), file["name"]) for file in readable)
    return next(filter(None, found), shapes.Shapes())


def _page(blobs: Blobs, files: Iterable[StoredFile]) -> dict[str, tiles.Layer]:
    file = next(filter(_is_image, files), None)
    return {"page": tiles.Layer(blobs.path(file["sha256"]), file["sha256"], "page")} if file else {}


def _images(blobs: Blobs, outputs: Files, ports: Mapping[str, Port], stem: str) -> dict[str, OutputImage]:
    images = {}
    for port, file in [pair for pair in outputs.items() if _is_image(pair[1])][:MAX_SEARCHED_OUTPUTS]:
        classes = tuple((int(label), name) for label, name in (ports.get(port, Port()).classes or {}).items())
        layer = tiles.Layer(blobs.path(file["sha256"]), file["sha256"], "output", classes=classes)
        images[port] = OutputImage(layer, safe_name(f"{stem}-{port}-coloured.png", "coloured.png"))
    return images


def _is_image(file: StoredFile) -> bool:
    return not file.get("folder") and format_of(file["name"]) in tiles.LOADERS
