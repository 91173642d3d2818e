"""A page's files: their intake, which is that of a call, and their wait for a run."""

from dataclasses import dataclass, field

from diva_platform import clock
from diva_platform.catalog import call_quotas, drawing
from diva_platform.catalog.call_forms import Form
from diva_platform.catalog.calls import Arguments
from diva_platform.errors import DivaError, Invalid, TooLarge
from diva_platform.files import formats
from diva_platform.manifests.compatibility import format_of
from diva_platform.store.blobs import StoredFile, stored_files
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Book, BookPage, Files, Json, MethodVersion, PageStep, RunStatus, SourceKind

MAX_TEXT_CHARACTERS = 2000


@dataclass(frozen=True)
class Taken:
    """A page's own inputs, or the reason why it has none."""

    inputs: Files | None = None
    # Those that follow from the page's files.
    values: Json = field(default_factory=dict)
    note: str | None = None
    error: Json | None = None

    @classmethod
    def failed(cls, error: DivaError) -> "Taken":
        # It may quote a stranger's file, with characters that no database holds.
        message = "".join(one if one.isprintable() else " " for one in str(error)[:MAX_TEXT_CHARACTERS])
        return cls(error={"code": error.code, "message": message})


def take(store: Store, book: Book, version: MethodVersion, page: BookPage, form: Form, note: str | None) -> Taken:
    """Checks and stores the files. It reads them, so call it outside a transaction."""
    manifest, port = version.manifest, book.ports[0]
    try:
        inputs = form.arguments(store, manifest, {name: manifest.inputs[name] for name in book.ports}).inputs
    except (Invalid, TooLarge) as error:
        return Taken.failed(error)
    if (sent := form.uploads.get(port)) and _keeps_original(book, page):
        original = store.blobs.put_file(formats.sent_name(sent[0].name), sent[0].path)
        if original["sha256"] != inputs[port]["sha256"]:
            inputs[port]["sent_file"] = original
    values = drawing.with_drawing(store.blobs, manifest, Arguments(book.inputs | inputs, book.values)).values
    return Taken(inputs, {name: value for name, value in values.items() if name not in book.values}, note)


def stage(session: Session, page: BookPage, taken: Taken) -> None:
    """It replaces whatever the page had, and deletes its run. The caller checks the storage."""
    book = page.book
    if page.run_id:
        call_quotas.delete_calls(session, [page.run_id])
    book.stored_bytes += size_of(taken.inputs) - size_of(page.inputs)
    page.step = PageStep.UNREADABLE if taken.error else PageStep.STAGED
    page.inputs, page.values, page.note, page.error = taken.inputs, taken.values, taken.note, taken.error
    page.run_id, page.changed_at, book.changed_at = None, clock.now(), clock.now()


def as_taken(page: BookPage) -> Taken:
    """The files that it has, whether they wait or are with its run."""
    of_run = {port: file for port, file in page.run.inputs.items() if port in page.book.ports} if page.run else None
    return Taken(page.inputs or of_run, page.values, page.note, page.error)


def has_failed(page: BookPage) -> bool:
    return page.run is not None and page.run.status in (RunStatus.FAILED, RunStatus.CANCELLED)


def picture(page: BookPage) -> StoredFile | None:
    """The file that its results name and fit, under that name. If only a converted one was kept, it is that."""
    if not (stored := (as_taken(page).inputs or {}).get(page.book.ports[0])):
        return None
    if "sent_file" in stored:
        return stored["sent_file"]
    is_alike = format_of(name := stored.get("sent_name") or stored["name"]) == format_of(stored["name"])
    return stored | {"name": name} if _keeps_original(page.book, page) or is_alike else stored


def size_of(inputs: Files | None) -> int:
    return sum(stored["size"] for stored in stored_files(inputs))


def _keeps_original(book: Book, page: BookPage) -> bool:
    """Results name the picture as it was before any conversion. One who has uploaded an own file needs no copy."""
    return not (page.is_own_file and book.kind is SourceKind.DECLARED)
