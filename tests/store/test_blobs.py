import os
import random
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from obstore.store import S3Store

from diva_platform.errors import Invalid, PlatformFault
from diva_platform.server.serve import open_store
from diva_platform.settings import Settings
from diva_platform.store.blobs import Blobs
from diva_platform.store.database import Store
from diva_platform.store.s3 import IN_USE, S3Blobs
from tests.fixtures.services import free_ports


@pytest.fixture(params=["folder", "s3"])
def blobs(request, tmp_path):
    if request.param == "folder":
        return Blobs(tmp_path)
    return S3Blobs(request.getfixturevalue("s3").new_url(), tmp_path, 2**30)


def age(path, span):
    os.utime(path, (then := time.time() - span.total_seconds(), then))


def test_files_and_folders_come_back(blobs):
    files = {"a/empty": blobs.put_bytes("empty", b""), "b": blobs.put_bytes("b", b"ink")}
    folder = blobs.put_folder("pages", files)
    assert {name: blobs.read(file) for name, file in blobs.listing(folder).items()} == {"a/empty": b"", "b": b"ink"}
    assert {entry.sha256 for entry in blobs.entries()} == {one["sha256"] for one in (folder, *files.values())}
    assert not blobs.has("0" * 64)


@pytest.mark.slow
def test_a_blob_that_was_put_or_asked_for_meanwhile_is_not_deleted(blobs):
    put, asked, unused = (blobs.put_bytes("f", text)["sha256"] for text in (b"put", b"asked", b"unused"))
    # S3 keeps whole seconds.
    since = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    time.sleep(1.05)
    blobs.put_bytes("f", b"put")
    blobs.has(asked)
    assert [blobs.delete(one, unused_since=since) for one in (put, asked, unused)] == [False, False, True]
    assert {entry.sha256 for entry in blobs.entries()} == {put, asked}


def test_another_machine_gets_a_file_of_many_parts(s3, tmp_path):
    url, content = s3.new_url(), random.Random(0).randbytes(20 * 2**20)
    stored = S3Blobs(url, tmp_path / "one", 2**30).put_bytes("image.tar", content)
    assert S3Blobs(url, tmp_path / "other", 2**30).read(stored) == content


def test_the_cache_drops_what_was_used_longest_ago_and_fetches_it_again(s3, tmp_path):
    blobs = S3Blobs(s3.new_url(), tmp_path, 250)
    stored = [blobs.put_bytes("f", bytes([number]) * 100) for number in range(4)]
    paths = [blobs.path(one["sha256"]) for one in stored]
    assert all(path.exists() for path in paths), "Files in use stay, even past the limit."
    for path, minutes in zip(paths, (1, 4, 2, 3), strict=True):
        age(path, IN_USE + timedelta(minutes=minutes))
    blobs.tidy()
    assert [path.exists() for path in paths] == [True, False, True, False]
    assert blobs.read(stored[1]) == b"\1" * 100


def test_a_lost_or_damaged_object_is_noticed(s3, tmp_path):
    blobs = S3Blobs(url := s3.new_url(), tmp_path, 2**30)
    sha256 = blobs.put_bytes("f", b"ink")["sha256"]
    blobs.path(sha256).unlink()
    bucket: S3Store = blobs._bucket
    bucket.put(f"{sha256[:2]}/{sha256}", b"blot")
    bucket.put("notes.txt", b"Not the platform's.")
    assert [entry.sha256 for entry in blobs.entries()] == [sha256]
    for lost in (sha256, "0" * 64):
        with pytest.raises(PlatformFault, match="missing or damaged"):
            blobs.path(lost)
    assert not blobs.has(sha256)

    S3Blobs(url, tmp_path / "elsewhere", 2**30).put_bytes("f", b"ink")

    assert blobs.has(sha256) and blobs.is_sound(sha256)
    assert blobs.path(sha256).read_bytes() == b"ink"


def test_a_damaged_file_in_the_cache_is_fetched_again(s3, tmp_path):
    blobs = S3Blobs(s3.new_url(), tmp_path, 2**30)
    stored = blobs.put_bytes("f", b"ink")
    (cached := blobs.path(stored["sha256"])).unlink()
    cached.write_text("inc")
    assert blobs.read(stored) == b"ink"


def test_a_wrong_secret_is_reported_at_start_and_not_shown(s3, tmp_path):
    with pytest.raises(PlatformFault, match=r"DIVA_BLOB_URL.*403") as refused:
        open_store(Settings(home=tmp_path, blob_url=s3.new_url().replace("only-for-tests", "misspelt")))
    assert "misspelt" not in str(refused.value)


def test_a_database_that_is_down_is_reported_at_start(tmp_path):
    url = f"postgresql://diva:secret@127.0.0.1:{free_ports(1)[0]}/diva"
    with pytest.raises(PlatformFault, match="database cannot be opened") as refused:
        open_store(Settings(home=tmp_path, database_url=url))
    assert "secret" not in str(refused.value)


@pytest.mark.parametrize(
    ("setting", "absent", "cause"),
    [
        ({"blob_url": "/mnt/files"}, None, "s3://"),
        ({"database_url": "mysql://127.0.0.1/diva"}, None, "postgresql://"),
        ({"blob_url": "s3://key:secret@diva?endpoint=http://127.0.0.1"}, "obstore", r"\[s3\]"),
        ({"database_url": "postgres://127.0.0.1/diva"}, "psycopg", r"\[postgres\]"),
    ],
)
def test_a_wrong_url_or_a_missing_extra_is_named(tmp_path, monkeypatch, setting, absent, cause):
    if absent:
        monkeypatch.setitem(sys.modules, absent, None)
    with pytest.raises(Invalid, match=cause):
        Store(Settings(home=tmp_path, **setting))
