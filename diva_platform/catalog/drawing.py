"""The caller of an evaluator wants to see the errors, without asking for that too."""

from dataclasses import replace

from diva_evaluators import archives
from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import is_junk_path
from diva_platform.catalog.calls import Arguments
from diva_platform.manifests.compatibility import format_of
from diva_platform.manifests.model import EvaluatorManifest, MethodManifest, PortType
from diva_platform.store.blobs import Blobs, StoredFile

DRAW_PORT, PAGE_PORT = "draw", "image"
# Drawing a large page takes seconds and writes up to 100 MB, so a whole set is drawn only on request.
MAX_FILES = 5


def can_draw(manifest: MethodManifest) -> bool:
    port = manifest.inputs.get(DRAW_PORT)
    return isinstance(manifest, EvaluatorManifest) and port is not None and port.type is PortType.BOOLEAN


def with_drawing(blobs: Blobs, manifest: MethodManifest, arguments: Arguments) -> Arguments:
    """Turns `draw` on where the caller has left it unset. It reads files, so call it outside a transaction."""
    if not can_draw(manifest) or DRAW_PORT in arguments.values:
        return arguments
    # An evaluator whose errors need no page, as those of a text, gives `draw` no default.
    is_wanted = PAGE_PORT in arguments.inputs or manifest.inputs[DRAW_PORT].default is None
    if is_wanted and all(_is_few_files(blobs, stored) for stored in arguments.inputs.values()):
        return replace(arguments, values=arguments.values | {DRAW_PORT: True})
    return arguments


def _is_few_files(blobs: Blobs, stored: StoredFile) -> bool:
    if stored.get("folder"):
        return len(blobs.listing(stored)) <= MAX_FILES
    if format_of(stored["name"]) != "zip":
        return True
    try:
        with archives.peek(blobs.path(stored["sha256"]), archives.Budget()) as (names, _):
            return sum(not is_junk_path(name) for name in names) <= MAX_FILES
    except BadFile:
        # The evaluator refuses it, and says why.
        return False
