import os
import re
import tracemalloc
from datetime import datetime
from pathlib import PureWindowsPath

from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators.pairing import is_junk
from diva_platform.files import zip_stream
from diva_platform.files.portable_names import PortableNames
from tests.fixtures.archives import files_of

_AWKWARD = ["a", "A", "a-2", "a.", "..", ".", "", "NUL.txt", "com1", "Thumbs.db", "é", "e", "x" * 300, "a." + "b" * 99]
_PARTS = st.sampled_from(_AWKWARD) | st.text(max_size=4)


@given(st.lists(st.lists(_PARTS, min_size=1, max_size=3), max_size=12))
def test_paths_are_safe_and_no_two_are_one_on_any_disk(wanted):
    names = PortableNames()
    paths = [names.new(*parts).split("/") for parts in wanted]
    for part in (part for path in paths for part in path):
        assert re.fullmatch(r"\w[\w.-]{0,79}", part, re.ASCII) and not part.endswith(".")
        assert not is_junk(part) and PureWindowsPath(part).name.partition(".")[0].upper() not in ("NUL", "COM1")
    files = {tuple(path) for path in paths}
    folders = {path[:depth] for path in files for depth in range(1, len(path))}
    assert len({"/".join(path).lower() for path in files | folders}) == len(wanted) + len(folders)


def test_a_plain_name_stays():
    assert PortableNames().new("truth", "e-codices_CB55.0098v.png") == "truth/e-codices_CB55.0098v.png"


def test_a_zips_memory_grows_neither_with_its_files_size_nor_with_their_number(tmp_path, monkeypatch):
    monkeypatch.setattr(zip_stream, "_PIECE_BYTES", 4096)

    def peak(count, size):
        (large := tmp_path / "large").write_bytes(os.urandom(size))
        members = (zip_stream.Member(f"{number}", [b"text"] if number else large) for number in range(count))
        tracemalloc.start()
        with (tmp_path / "a.zip").open("wb") as file:
            file.writelines(zip_stream.stream(members, "top", datetime(2030, 1, 1), tmp_path))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        files = files_of((tmp_path / "a.zip").read_bytes())
        assert (len(files), len(files["0"])) == (count + 1, size)
        return most

    assert peak(2000, 2**21) < peak(200, 2**17) + 100_000
