"""What is laid out for a run is checked each time."""

import os

from diva_platform.store.models import Run
from tests.fixtures.contest import manifest, zip_of


def test_a_folders_file_is_hashed_even_if_it_was_sound_a_moment_ago(platform):
    caller, blobs = platform.user(), platform.store.blobs
    method = caller.register(manifest("shout", inputs={"pages": {"type": "folder", "file": "pages"}}))
    call = caller.request("POST", method["url"], files={"pages": ("p.zip", zip_of({"a.txt": "ink"}))}).json()
    [run] = platform.runs(Run.id == call["id"])
    path = blobs.path(blobs.listing(run.inputs["pages"])["a.txt"]["sha256"])
    status = path.stat()
    path.chmod(0o644)
    path.write_text("inn")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    platform.work()

    assert (caller.get(call["url"])["error"]["code"], platform.ran) == ("platform", [])
