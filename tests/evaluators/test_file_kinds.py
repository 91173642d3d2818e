"""Archives, workbooks and documents, whatever they are called."""

import gzip
import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import BadFile, archives, evaluate
from tests.evaluators.label_pages import write_zip

BOXES = {"p1.txt": b"0,0,9,9,1", "p2.txt": b"5,5,9,9,1"}


def tar(members, mode="w", form=tarfile.PAX_FORMAT, kind=tarfile.REGTYPE):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=mode, format=form) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.type = len(content), kind
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(write_zip(tmp_path / "made", content).read_bytes() if isinstance(content, dict) else content)
        return path

    return save


def ap(truth, prediction):
    return evaluate("text-localization", truth=truth, prediction=prediction)["metrics"]["ap"]


@pytest.mark.parametrize(
    ("name", "mode"), [("a.tar", "w"), ("a.tgz", "w:gz"), ("a.zip", "w:gz"), ("a.tar.bz2", "w:bz2"), ("a.txt", "w:xz")]
)
def test_a_tar_file_scores_as_its_files_do(saved, name, mode):
    packed = saved(name, tar({f"./{name}": content for name, content in BOXES.items()} | {"./._p1.txt": b"x"}, mode))
    assert ap(packed, packed) == 1


def test_a_tar_file_of_the_oldest_format_is_read(saved):
    data = bytearray(tar({"p1.txt": BOXES["p1.txt"]}, form=tarfile.USTAR_FORMAT))
    data[257:265], data[148:156] = bytes(8), b" " * 8
    data[148:155] = b"%06o\0" % sum(data[:512])
    assert ap(saved("a.tar", bytes(data)), saved("a.tar.gz", gzip.compress(data))) == 1


def test_an_archive_that_is_alone_in_another_or_in_a_folder_is_unpacked(saved):
    inner = saved("run/results.zip", BOXES)
    assert ap(inner.parent, saved("outer.zip", {"results.zip": inner.read_bytes(), "README.md": ""})) == 1


def test_a_compressed_file_is_that_file(saved):
    assert ap(saved("truth.txt", BOXES["p1.txt"]), saved("other.txt.gz", gzip.compress(BOXES["p1.txt"]))) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"[Content_Types].xml": "", "xl/workbook.xml": ""}, "Excel workbook. Save the sheet as CSV"),
        ({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": ""}, "OpenDocument"),
        ({"word/document.xml": ""}, "Word document"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old or encrypted Excel workbook"),
        (b"7z\xbc\xaf\x27\x1c", "packed as 7-Zip. Unpack it"),
        (b"Rar!\x1a\x07\x01", "packed as RAR. Unpack it"),
    ],
)
def test_what_cannot_be_read_is_named_wherever_it_lies(saved, content, cause):
    table = saved(
        "t.csv",
        b"family,genus,species,infrasp_taxon,authority,collector_number,collector,locality,geolocation,year,month,day\n"
        b"a,b",
    )
    bad = saved("folder/results.csv", content)
    for path in (bad, bad.parent, saved("all.zip", {"results.bin": bad.read_bytes(), "log.txt": ""})):
        for truth, prediction in ((table, path), (path, table)):
            with pytest.raises(BadFile, match=cause):
                evaluate("herbarium-labels", truth=truth, prediction=prediction)


def test_a_workbook_is_not_advised_where_pictures_are_wanted(saved):
    path = saved("results.xlsx", {"xl/workbook.xml": ""})
    with pytest.raises(BadFile, match=r"Excel workbook. Give a \.png file for each item"):
        evaluate("hisdoc-layout", truth=path, prediction=path)


@pytest.mark.parametrize("form", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_long_and_accented_names_survive(saved, tmp_path, form):
    members = {"é" * 70 + "/" + "x" * 120: b"1" * 513, "empty": b"", "last": b"2"}
    files = archives.unpack(saved("a.tar", tar(members, form=form)), tmp_path / "out")
    assert {name: path.read_bytes() for name, path in files.items()} == members


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tar({"../x": b""}), "leads out of the archive"),
        (tar({"x": b""}, kind=tarfile.SYMTYPE), "is a link"),
        (tar({"x": b"", "./x": b""}), "appears twice"),
        (tar(dict.fromkeys("abcd", b"")), "The limit is 3"),
        (tar({"x" * 70_000: b""}), "headers are too long"),
        (tar({"x": bytes(2**21)}, "w:gz"), "limit of 1 MB"),
        (gzip.compress(b"1" * 2**22), "limit of 1 MB"),
        (tar({"x": b"1" * 2000})[:1500], "cut short"),
    ],
    ids=range(8),
)
def test_a_tar_file_has_the_limits_of_a_zip(saved, tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(archives, "MAX_CONTENT_BYTES", 2**20)
    with pytest.raises(BadFile, match=cause):
        archives.unpack(saved("a.tar.gz", content), tmp_path / "out", archives.Budget(max_members=3))
    assert not (tmp_path / "out").exists()


@given(st.integers(10, 150), st.integers(1, 255))
def test_a_damaged_tar_file_is_refused_or_right(tmp_path_factory, position, change):
    content = bytearray(gzip.compress(tar(BOXES), mtime=0))
    content[position % len(content)] ^= change
    (path := (folder := tmp_path_factory.mktemp("tar")) / "a.tgz").write_bytes(content)
    try:
        files = archives.unpack(path, folder / "out")
    except BadFile:
        return
    assert {name: path.read_bytes() for name, path in files.items()} == BOXES
