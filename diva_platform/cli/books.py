"""What commands say about a book."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import click

from diva_platform.cli import output
from diva_platform.client import Book, BookPage, SavedBook, SavedPage
from diva_platform.errors import Invalid

_MAX_NOTES = 8

pictures_option = click.option(
    "--pictures/--no-pictures",
    default=None,
    help="Save the pages' pictures in images/. By default, only if XML results name files that you do not have.",
)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """The bar appears with the first count, so that a book which is refused leaves none."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(output.progress(title)))
        yield lambda done, total: bar()(done, total)


def announce(book: Book) -> None:
    output.say(f"The book is at {book.site_url}")


def report_saved(done: SavedBook, folder: Path) -> None:
    notes = Counter(page.note for page in done.pages if page.note)
    for note, count in (commonest := notes.most_common(_MAX_NOTES)):
        output.say(f"{_pages(count)}: {note}")
    if others := notes.total() - sum(count for _, count in commonest):
        output.say(f"{_pages(others)}: taken in other ways, which --json tells")
    if done.skipped:
        output.say(f"{_pages(done.skipped)}: done before")
    if done.book and (count := done.book.json["page_count"]) < len(done.pages):
        output.say(f"The book on the server has only the {_pages(count)} that remained.")
    failures = [failure(page) for page in done.pages if page.error]
    summary = f"{len(done.pages) - len(failures)} of {len(done.pages)} are done, in {folder}"
    rows = [page.as_json() | {"book": done.book and done.book.id} for page in done.pages]
    output.report(rows, lambda _: output.line(summary))
    raise_failures(failures, len(done.pages))


def failure(page: SavedPage | BookPage) -> str:
    label = f" (page {page.number}, {page.label})" if page.label else ""
    run = page.run if isinstance(page, SavedPage) else page.json["run"]
    log = f" See: diva run log {run['id']}" if run and run["log_url"] and run["status"] == "failed" else ""
    return f"{page.stem}{label}: {page.error}{log}"


def raise_failures(failures: Sequence[str], page_count: int) -> None:
    if failures:
        raise Invalid(f"{len(failures)} of {page_count} failed:", failures)


def _pages(count: int) -> str:
    return f"{count} page{'s' * (count != 1)}"
