"""A scene: a page, and what is laid over it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import tasks
from diva_platform.catalog.drawing import DRAW_PORT, PAGE_PORT
from diva_platform.competitions import inputs, pictures
from diva_platform.errors import Invalid, NotFound
from diva_platform.files import shapes, tiles, zipped_pages
from diva_platform.files.formats import safe_name
from diva_platform.manifests.compatibility import format_of
from diva_platform.manifests.model import Port
from diva_platform.runs import drawings, reports
from diva_platform.schemas.pictures import LayerSchema
from diva_platform.serializers.links import link
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Files, ItemResult, Json, Purpose, Run, RunStatus, Scoring, Split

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
    read_differences: Callable[[], Json] | None = None
    # The outputs that are images, by port.
    images: dict[str, OutputImage] = field(default_factory=dict)
    # The dataset, if its terms keep something from the viewer.
    closed_dataset: str | None = None


def of_item(session: Session, viewer: Viewer, scoring: Scoring, result: ItemResult) -> Scene:
    """For a viewer who may see the items."""
    blobs, task = session.store.blobs, scoring.task.manifest
    shown = _drawing_of(session, scoring, result)
    page = _page(blobs, inputs.item_inputs(task, result.item).values())
    parts = {"the page": page, "the shapes of its errors": shown.read_shapes, "the texts": shown.read_differences}
    # Shapes and differences hold the truth's own coordinates and text, so they need the terms as its files do.
    if policy.sees_pages(session, viewer, scoring):
        shown = replace(shown, layers=page | shown.layers)
    elif withheld := [words for words, part in parts.items() if part]:
        dataset = scoring.split.dataset
        note = f"To see {' and '.join(withheld)}, you need access to the dataset {dataset.name}."
        shown = Scene(shown.layers, shown.status, [*shown.notes, note], closed_dataset=dataset.name)
    if policy.sees_outputs(session, viewer, scoring):
        shown = replace(shown, images=_images(session, result.outputs, task.outputs, task.name, result.item.name))
    return _as_scored(shown, scoring.split)


def of_run(session: Session, viewer: Viewer, run: Run, position: int | None = None) -> Scene:
    """For a viewer who may see the run. `position` is that of an item in an evaluator's report."""
    blobs, manifest = session.store.blobs, run.version.manifest
    sent = {port: run.inputs[port] for port in manifest.inputs if port in run.inputs.keys() - run.version.fixed_inputs}
    if run.version.method.is_evaluator:
        # An evaluator's other input images are labels, not pages.
        return _errors(blobs, run, position, sent.get(PAGE_PORT) if policy.sees_uploads(session, viewer, run) else None)
    stem = next((PurePosixPath(file["name"]).stem for file in sent.values()), "result")
    images = _images(session, run.outputs, manifest.outputs, manifest.task, stem)
    layers = _page(blobs, sent.values()) if policy.sees_uploads(session, viewer, run) else {}
    layers |= {"overlay": next(iter(images.values())).layer} if images else {}
    return _as_scored(Scene(layers, read_shapes=partial(_outlines, blobs, run.outputs), images=images), run.split)


def scene(store: Store, shown: Scene, address: str, query: str = "") -> Json:
    """Reads the shapes, and decodes the images that are not yet cut into tiles, so call it outside a transaction."""
    found = shown.read_shapes() if shown.read_shapes else shapes.Shapes()
    result: Json = {"status": shown.status, "page": None, "overlay": None, "notes": shown.notes + found.notes}
    result |= {"size": found.size, "verdicts": found.verdicts, "shapes": found.shapes, "coloured": []}
    result |= {"terms_url": link("datasets", shown.closed_dataset)} if shown.closed_dataset else {}
    result |= {"differences": shown.read_differences()} if shown.read_differences else {}
    for name, layer in shown.layers.items():
        try:
            cut = pyramid(store, layer)
        except Invalid as error:
            result["notes"].append(error.message)
            continue
        result["notes"] += ["This is the first of the TIFF's several pages."] * cut.has_more_pages
        address_of_tile = f"{address}/{name}/{{level}}/{{x}}/{{y}}.webp{query}"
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


def _as_scored(shown: Scene, split: Split | None) -> Scene:
    """Where a dataset's orientation tags are ignored, its shapes fit the stored pixels."""
    if not (split and split.dataset.as_stored):
        return shown
    layers = {name: replace(layer, as_stored=True) for name, layer in shown.layers.items()}
    images = {port: replace(one, layer=replace(one.layer, as_stored=True)) for port, one in shown.images.items()}
    return replace(shown, layers=layers, images=images)


def _drawing_of(session: Session, scoring: Scoring, result: ItemResult) -> Scene:
    if not pictures.can_draw(scoring):
        return Scene()
    if pictures.is_owed(session, result):
        return Scene(status="not-drawn")
    run = pictures.run_of(session, result)
    if run and not run.finished:
        return Scene(status="drawing")
    if run and run.status is not RunStatus.SUCCEEDED and not result.error_code:
        return Scene(notes=["The evaluator could not draw this item. Try again in ten minutes, or tell the organizer."])
    drawn = _errors(session.store.blobs, run) if run and run.status is RunStatus.SUCCEEDED else Scene()
    if drawn.layers or drawn.read_shapes or drawn.read_differences:
        return drawn
    return Scene(notes=["The submission has no readable output for this item, so there are no errors to draw."])


def _errors(blobs: Blobs, run: Run, position: int | None = None, pages: StoredFile | None = None) -> Scene:
    """One item's errors, by default those of the first that is drawn, over its page among `pages`."""
    if not (stored := run.outputs.get(reports.REPORT_PORT)):
        return Scene(_page(blobs, filter(None, [pages])))
    report, folder = blobs.path(stored["sha256"]), run.outputs.get(pictures.PICTURES_PORT)
    summary = drawings.summary(report)
    if position is None:
        position = next(iter(summary.drawn), None)
    elif position >= summary.item_count:
        raise NotFound(f"The report has no item at position {position}.")
    elif position not in summary.drawn:
        return Scene(notes=_why_not_drawn(run))
    drawn = summary.own if position is None else summary.drawn[position]
    layers = _page_of_item(blobs, pages, summary, drawn.item) if pages else {}
    files = blobs.listing(folder) if folder and folder.get("folder") else {}
    # Where the report names no picture, the folder's first is taken, unless that may be another item's.
    unnamed = "" if drawn.item and summary.item_count > 1 else min(files, default="")
    if file := files.get(drawn.picture or unnamed):
        layers["overlay"] = tiles.Layer(blobs.path(file["sha256"]), file["sha256"], "errors", summary.legend)
    return Scene(
        layers,
        read_shapes=partial(drawings.read_shapes, report, position) if drawn.has_shapes else None,
        read_differences=partial(drawings.read_differences, report, position) if drawn.has_differences else None,
    )


def _why_not_drawn(run: Run) -> list[str]:
    if run.purpose is not Purpose.CALL or DRAW_PORT not in run.version.manifest.inputs:
        return []
    if run.values.get(DRAW_PORT):
        return ["The evaluator drew nothing for this item."]
    return ["To see this item's errors, call again with draw set to true."]


def _page_of_item(
    blobs: Blobs, pages: StoredFile, summary: drawings.Summary, item: str | None
) -> dict[str, tiles.Layer]:
    if item is None or pages.get("folder") or format_of(pages["name"]) != "zip":
        # One page cannot be told to belong to one of several items.
        return _page(blobs, [pages]) if summary.item_count <= 1 else {}
    path, items = blobs.path(pages["sha256"]), tuple(one.item or "" for one in summary.drawn.values())
    member = zipped_pages.by_item(path, items).get(item)
    return {"page": tiles.Layer(path, pages["sha256"], "page", member=member)} if member else {}


def _outlines(blobs: Blobs, outputs: Files) -> shapes.Shapes:
    """The shapes of the first output file that has any."""
    files = [file for one in outputs.values() for file in (blobs.listing(one).values() if one.get("folder") else [one])]
    readable = [file for file in files if shapes.may_hold_shapes(file["name"])][:MAX_SEARCHED_OUTPUTS]
    found = (shapes.of_output(blobs.path(file["sha256"]), file["name"]) for file in readable)
    return next(filter(None, found), shapes.Shapes())


def _page(blobs: Blobs, files: Iterable[StoredFile]) -> dict[str, tiles.Layer]:
    file = next(filter(_is_image, files), None)
    return {"page": tiles.Layer(blobs.path(file["sha256"]), file["sha256"], "page")} if file else {}


def _images(
    session: Session, outputs: Files, ports: Mapping[str, Port], task: str | None, stem: str
) -> dict[str, OutputImage]:
    """A version never changes, so one that is older than its task's classes takes those of the newest task."""
    blobs, images, newest = session.store.blobs, {}, tasks.newest_outputs(session, task)
    for port, file in [pair for pair in outputs.items() if _is_image(pair[1])][:MAX_SEARCHED_OUTPUTS]:
        named = ports.get(port, Port()).classes or newest.get(port, Port()).classes or {}
        classes = tuple((int(label), name) for label, name in named.items())
        layer = tiles.Layer(blobs.path(file["sha256"]), file["sha256"], "output", classes=classes)
        images[port] = OutputImage(layer, safe_name(f"{stem}-{port}-coloured.png", "coloured.png"))
    return images


def _is_image(file: StoredFile) -> bool:
    return not file.get("folder") and format_of(file["name"]) in tiles.FORMATS
