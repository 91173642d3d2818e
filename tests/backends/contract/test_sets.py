"""A book's pages share a sandbox, and the one that brings it down fails alone."""

import pytest

from tests.backends.cluster.test_main_job import serving
from tests.files.books.samples import make_pdf

pytestmark = [pytest.mark.long, pytest.mark.engines, pytest.mark.timeout(600)]

# Each page's result lists all the pages of its set.
_SCRIPT = 'for page in "$1"/*; do case $page in *_0004*) exit 3;; esac; ls "$1" > "$2/$(basename $page .jpg).txt"; done'


def test_a_book_runs_in_sets(chosen_backend, registry, tiny_images, tmp_path):
    with serving(tmp_path, chosen_backend, registry) as server:
        server.add_worker()
        caller = server.user(organizer=True)
        ports = {"inputs": {"image": "in.jpg"}, "outputs": {"set": "out.txt"}, "limits": {"memory": "64m"}}
        caller.register({"name": "lister", "image": tiny_images.push(_SCRIPT), "mode": "set"} | ports)
        make_pdf(tmp_path / "book.pdf", 24)

        done = caller.diva("call", "lister", "image=book.pdf", "-o", "out", fails=True)

    sets = {path.stem: path.read_text().split() for path in (tmp_path / "out").glob("*.txt")}
    assert sorted(sets) == [f"book_{number:04}" for number in range(1, 25) if number != 4]
    assert all(f"{stem}.jpg" in pages for stem, pages in sets.items())
    assert len({tuple(pages) for pages in sets.values()}) < 12
    assert "1 of 24 failed" in done.stderr and "exit-status" in done.stderr
