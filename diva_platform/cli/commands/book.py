from pathlib import Path

import click

from diva_platform.cli import books, options, output
from diva_platform.client import Book
from diva_platform.errors import Invalid

_book = click.argument("book_id", metavar="BOOK")


@click.group("book")
def command() -> None:
    """Find your books again. 'diva call' makes one from a PDF, a TIFF, a ZIP, a folder or a IIIF manifest."""


@command.command("list")
@output.json_option
def list_books() -> None:
    """List your books, newest first."""
    found = [book.json for book in options.client().books()]
    rows = (book | {"done": f"{book['counts']['succeeded']} of {book['page_count']}"} for book in found)
    columns = ["id", "name", "method", "status", "done", "created_at", "expires_at"]
    output.report(found, lambda _: output.show_rows(rows, columns))


@command.command()
@_book
@output.json_option
def show(book_id: str) -> None:
    """List a book's pages, with their labels and errors."""
    book = _find(book_id)
    if output.wants_json():
        output.report(book.json | {"pages": [page.json for page in book.pages()]}, print)
        return
    columns = ["number", "label", "stem", "status", "note", "error"]
    output.table(columns, ([getattr(page, column) for column in columns] for page in book.pages()))
    for warning in book.json["warnings"]:
        output.say(f"warning: {warning}")
    output.line(f"{_state(book)} It is at {book.site_url}")


@command.command()
@_book
@click.option("-o", "--output", "target", default=".", type=Path, help="A folder, or the name of a ZIP to write.")
@books.pictures_option
@click.option("--wait", is_flag=True, help="First wait until every page has ended.")
@output.json_option
def save(book_id: str, target: Path, pictures: bool | None, wait: bool) -> None:
    """Save a book's results so far. The exit status is 1 unless every page has one."""
    book = _find(book_id)
    if wait:
        with output.progress(book.json["name"]) as advance:
            book.wait(advance)
    if target.suffix.lower() == ".zip" and not target.is_dir():
        saved = [book.save_zip(target, pictures=pictures)]
    else:
        with output.progress("Saving") as advance:
            saved = book.save(target, pictures=pictures, progress=advance)
    summary = f"{book.counts['succeeded']} of {book.json['page_count']} are done, in {target}"
    output.report(book.json | {"files": list(map(str, saved))}, lambda _: output.line(summary))
    books.raise_failures([books.failure(page) for page in book.pages("failed")], book.json["page_count"])
    if book.status != "succeeded":
        raise Invalid(_state(book))


@command.command()
@_book
@output.json_option
def cancel(book_id: str) -> None:
    """Cancel the pages that have not ended. The results so far stay."""
    (book := _find(book_id)).cancel()
    output.report(book.json, lambda _: output.line(_state(book)))


@command.command()
@_book
@output.json_option
def retry(book_id: str) -> None:
    """Run the pages again that failed or were cancelled."""
    (book := _find(book_id)).retry()
    output.report(book.json, lambda _: output.line(_state(book)))


@command.command()
@_book
def delete(book_id: str) -> None:
    """Delete a book with its pages and results, before they expire."""
    _find(book_id).delete()


def _find(book_id: str) -> Book:
    """The address of its page on the site will do for its id."""
    return options.client().book(book_id.rstrip("/").rpartition("/")[2])


def _state(book: Book) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in book.counts.items() if count)
    cause = f" {book.json['error']['message']}" if book.json["error"] else ""
    if book.json["source"]["kind"] == "declared" and _lacks_uploads(book):
        cause += " Some pages have not been uploaded. Repeat the call that began the book, unless it is still running."
    return f"The book's status is {book.status}. Its pages: {counts}.{cause}"


def _lacks_uploads(book: Book) -> bool:
    return any(not page.json["has_files"] for status in ("waiting", "failed") for page in book.pages(status))
