"""A scene: a page, and what is laid over it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import inputs, pictures
from diva_platform.errors import Invalid
from diva_platform.files import tiles
from diva_platform.manifests.compatibility import format_of
from diva_platform.runs import reports
from diva_platform.schemas.pictures import LayerSchema
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import ItemResult, Json, Run, RunStatus, Scoring

_COLOUR = re.compile("#[0-9a-fA-F]{6}")
_MAX_LEGEND = 64


@dataclass(frozen=True)
class Scene:
    # By name: "page" and "overlay", where there is one that the viewer may see.
    layers: dict[str, tiles.Layer]
    status: Literal["not-drawn", "drawing", "ready"] = "ready"
    # Why a layer is missing.
    notes: list[str] = field(default_factory=list)


def of_item(session: Session, viewer: Viewer, scoring: Scoring, result: ItemResult) -> Scene:
    """For a viewer who may see the items."""
    blobs, notes = session.store.blobs, []
    layers = _first_image(blobs, "page", inputs.item_inputs(scoring.task.manifest, result.item).values())
    if layers and not policy.sees_pages(session, viewer, scoring):
        layers = {}
        notes.append("To see the page itself, log in and accept the dataset's terms on the competition's page.")
    if not pictures.can_draw(scoring):
        return Scene(layers, notes=notes)
    if pictures.is_owed(session, result):
        return Scene(layers, "not-drawn", notes)
    run = pictures.run_of(session, result)
    if run and not run.finished:
        return Scene(layers, "drawing", notes)
    if run and run.status is not RunStatus.SUCCEEDED:
        notes.append("The evaluator could not draw this item. Try again in ten minutes, or tell the organizer.")
    elif drawn := _errors(blobs, run) if run else {}:
        layers |= drawn
    else:
        notes.append("The submission has no readable output for this item, so there are no errors to draw.")
    return Scene(layers, notes=notes)


def of_run(session: Session, viewer: Viewer, run: Run) -> Scene:
    """For a viewer who may see the run."""
    blobs, ports = session.store.blobs, run.version.manifest.inputs
    sent = {name: file for name, file in run.inputs.items() if name in ports and name not in run.version.fixed_inputs}
    if run.version.method.is_evaluator:
        # An evaluator's other input images are labels, not pages.
        sent = {name: file for name, file in sent.items() if name == "image"}
        overlay = _errors(blobs, run)
    else:
        overlay = _first_image(blobs, "output", run.outputs.values())
    page = _first_image(blobs, "page", sent.values()) if policy.sees_uploads(session, viewer, run) else {}
    return Scene(page | overlay)


def scene(store: Store, shown: Scene, address: str) -> Json:
    """Decodes the images that are not yet cut into tiles, so call it outside a transaction."""
    result: Json = {"status": shown.status, "page": None, "overlay": None, "notes": list(shown.notes)}
    for name, layer in shown.layers.items():
        try:
            cut = pyramid(store, layer)
        except Invalid as error:
            result["notes"].append(error.message)
            continue
        address_of_tile = f"{address}/{name}/{{level}}/{{x}}/{{y}}.webp"
        result[name] = LayerSchema.of(cut, tile_pixels=tiles.TILE_PIXELS, tiles=address_of_tile)
    return result


def pyramid(store: Store, layer: tiles.Layer) -> tiles.Pyramid:
    return tiles.pyramid(store.settings.home / "tiles", layer)


def _first_image(blobs: Blobs, kind: Literal["page", "output"], files: Iterable[StoredFile]) -> dict[str, tiles.Layer]:
    for file in files:
        if not file.get("folder") and format_of(file["name"]) in tiles.LOADERS:
            layer = tiles.Layer(blobs.path(file["sha256"]), file["sha256"], kind)
            return {"page" if kind == "page" else "overlay": layer}
    return {}


def _errors(blobs: Blobs, run: Run) -> dict[str, tiles.Layer]:
    """Takes only an item's first picture. A later one may show the page, which needs the dataset's terms."""
    folder, stored = run.outputs.get(pictures.PICTURES_PORT), run.outputs.get(reports.REPORT_PORT)
    if not (folder and folder.get("folder") and stored):
        return {}
    report, files = reports.read_report(blobs.read(stored)), blobs.listing(folder)
    named = [path for item in report["items"] for path in item.get("pictures", ())] or sorted(files)
    if not named or not (file := files.get(named[0])):
        return {}
    legend = _legend(report["details"].get("legend"))
    return {"overlay": tiles.Layer(blobs.path(file["sha256"]), file["sha256"], "errors", legend)}


def _legend(entries: object) -> tuple[tuple[str, str], ...]:
    return tuple(
        (entry["colour"].lower(), str(entry.get("meaning", ""))[:200])
        for entry in (entries[:_MAX_LEGEND] if isinstance(entries, list) else ())
        if isinstance(entry, dict) and _COLOUR.fullmatch(str(entry.get("colour")))
    )
