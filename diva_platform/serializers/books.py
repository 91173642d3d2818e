from dataclasses import asdict

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.catalog.books import pages, progress
from diva_platform.schemas.books import BookPageSchema, BookSchema, BookSourceSchema
from diva_platform.serializers import runs
from diva_platform.serializers.links import link, method_link
from diva_platform.store.database import Session
from diva_platform.store.models import Book, BookPage, Json


def book(session: Session, viewer: Viewer, shown: Book) -> Json:
    """For a viewer who may see the book."""
    return BookSchema.of(
        shown,
        url=link("books", shown.id),
        method_url=method_link(shown.version.method),
        source=BookSourceSchema.of(shown, file=shown.file_name),
        shared_files={port: file.get("sent_name") or file["name"] for port, file in shown.inputs.items()},
        pages_url=link("books", shown.id, "pages"),
        results_url=link("books", shown.id, "results.zip"),
        **asdict(progress.of(session, shown)),
    )


def page(session: Session, viewer: Viewer, shown: BookPage, *, with_run: bool = True) -> Json:
    address, picture = ("books", shown.book_id, "pages", shown.number), pages.picture(shown)
    return BookPageSchema.of(
        shown,
        url=link(*address),
        status=progress.status_of(shown),
        has_files=shown.inputs is not None or shown.run is not None,
        error=page_error(session, viewer, shown),
        picture=picture and runs.stored_file(session.store.blobs, picture, *address, "picture"),
        run=runs.run(session, viewer, shown.run) if shown.run and with_run else None,
    )


def page_error(session: Session, viewer: Viewer, shown: BookPage) -> Json | None:
    if shown.run and shown.run.error_code:
        return runs.error(viewer, shown.run, sees_inside=policy.sees_inside_run(session, viewer, shown.run))
    return shown.error
