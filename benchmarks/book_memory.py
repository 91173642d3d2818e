"""Peak memory for a book of 50 pages and one of 500, as a PDF and as a TIFF, split by the client and by the server."""

import os
import random
import subprocess
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw
from requests_toolbelt import MultipartEncoder

from benchmarks.measure import DIVA, show
from benchmarks.servers import bench, family
from tests.files.books.samples import encoded, make_pdf, make_tiff
from tests.fixtures.contest import manifest
from tests.fixtures.server import User

ONLY_WHEN_NAMED = True
FEW, MANY = map(int, os.environ.get("BOOK_PAGES", "50,500").split(","))
MAX_GROWTH = 1.2
# A5 at 300 dpi.
_SIZE = (1748, 2480)
_SAMPLE_SECONDS = 0.02

# Given the caller, the method's address, the book, and a list for the processes that it starts. Counts the results.
Way = Callable[[User, str, Path, list[int]], int]


def run() -> None:
    with TemporaryDirectory() as folder:
        for kind, make in (("PDF", _pdf), ("TIFF", _tiff)):
            books = {count: make(Path(folder), count) for count in (FEW, MANY)}
            show(f"the synthetic {kind} of {MANY} pages", books[MANY].stat().st_size / 2**20, "MB")
            for title, way in (("diva call", _split_by_client), ("one upload", _split_by_server)):
                few, many = (_peaks(way, books[count], count) for count in (FEW, MANY))
                for who in filter(few.get, few):
                    sizes = f"{few[who]:.0f} MB for {FEW} pages, {many[who]:.0f} MB for {MANY}"
                    show(f"{kind}, {title}, {who}: {sizes}", many[who] / few[who], "×", at_most=MAX_GROWTH)


def _peaks(way: Way, book: Path, count: int) -> dict[str, float]:
    """On a new server, so that neither its cache nor an earlier book's memory counts."""
    with bench() as platform, ThreadPoolExecutor(1) as pool:
        image = platform.images.make('wc -c < "$1" > "$2"')
        method = platform.organizer.register(manifest(image, inputs={"image": "page.jpg"}))
        processes = {"client": [], "server": [platform.server.process.pid]}
        peaks = dict.fromkeys(processes, 0.0)
        results = pool.submit(way, platform.organizer, method["url"], book, processes["client"])
        while wait([results], _SAMPLE_SECONDS).not_done:
            peaks = {who: max(peak, sum(map(_megabytes, processes[who]))) for who, peak in peaks.items()}
        assert results.result() == count
        return peaks


def _megabytes(process: int) -> float:
    """Resident now, in a process and all below it. The method's containers are the engine's, and do not count."""
    pages, above = 0, None
    for one in family(process):
        with suppress(FileNotFoundError, ProcessLookupError):
            # Until a new child has loaded its program, it shows the figures of its parent.
            sizes = Path(f"/proc/{one}/statm").read_text().split()[:2]
            pages, above = pages + int(sizes[1]) * (sizes != above), sizes
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def _split_by_client(caller: User, address: str, book: Path, processes: list[int]) -> int:
    out = caller.server.folder / "out"
    command = [DIVA, "call", "shout", f"image={book}", "-o", f"{out}/"]
    env = os.environ | caller.env | {"XDG_CACHE_HOME": str(caller.server.folder)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as call:
        processes.append(call.pid)
        output = call.communicate()[0]
    assert call.returncode == 0, output
    return len(list(out.glob("*.txt")))


def _split_by_server(caller: User, address: str, book: Path, processes: list[int]) -> int:
    with book.open("rb") as file:
        form = MultipartEncoder({"image": (book.name, file)})
        reply = caller.request("POST", f"{address}/books", data=form, headers={"Content-Type": form.content_type})
    assert reply.ok, reply.text
    while not (state := reply.json())["finished_at"]:
        reply = caller.request("GET", state["url"], headers={"Prefer": "wait=30"})
    (results := caller.server.folder / "results.zip").write_bytes(caller.request("GET", state["results_url"]).content)
    with zipfile.ZipFile(results) as archive:
        return sum(name.endswith(".txt") for name in archive.namelist())


def _pages(count: int) -> Iterator[Image.Image]:
    """Each differs, so that none comes from the cache. The grain gives it the size of a real scan's JPEG."""
    grain = Image.frombytes("L", (437, 620), random.Random(0).randbytes(437 * 620)).point(
        lambda value: 150 + value // 3
    )
    paper = grain.resize(_SIZE).convert("RGB")
    for number in range(count):
        ImageDraw.Draw(page := paper.copy()).text((100, 100), str(number), fill="black", font_size=80)
        yield page


def _pdf(folder: Path, count: int) -> Path:
    return make_pdf(folder / f"{count}.pdf", map(encoded, _pages(count)), size=_SIZE)


def _tiff(folder: Path, count: int) -> Path:
    return make_tiff(folder / f"{count}.tif", (page.convert("L") for page in _pages(count)), compression="jpeg")
