import stat
import zipfile

import pytest

from diva_evaluators import BadFile, archives
from tests.evaluators.label_pages import write_zip


def test_junk_is_dropped_and_dotfiles_can_be_kept(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"top/": "", "top\\p1": "1", "__MACOSX/top/._p1": "", "./.env": "2"})
    assert {name: file.read_text() for name, file in archives.extract(path, tmp_path / "a").items()} == {"top/p1": "1"}
    assert list(archives.extract(path, tmp_path / "b", keep_dotfiles=True)) == ["top/p1", ".env"]


def test_utf8_names_need_no_flag(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"MXXller": ""})
    path.write_bytes(path.read_bytes().replace(b"MXXller", "Müller".encode()))
    assert list(archives.extract(path, tmp_path / "a")) == ["Müller"]


def link():
    member = zipfile.ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("../up", "'../up' leads out"),
        ("/absolute", "leads out"),
        ("C:\\drive", "leads out"),
        ("./p1", "appears twice"),
        ("a/" * 60 + "deep", "folders deep"),
        (link(), "'link' is a link"),
    ],
)
def test_a_bad_member_is_named_and_nothing_is_written(tmp_path, name, cause):
    with pytest.raises(BadFile, match=cause):
        archives.extract(write_zip(tmp_path / "a.zip", {"p1": "", name: ""}), tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_MEMBERS", "has 3 members"), ("MAX_CONTENT_BYTES", "With 'c'"), ("_MAX_DIRECTORY_BYTES", "too long")],
)
def test_limits(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(archives, limit, 2)
    with pytest.raises(BadFile, match=cause):
        archives.extract(write_zip(tmp_path / "a.zip", dict.fromkeys("abc", "x")), tmp_path / "out")


def test_implied_folders_count_for_the_whole_upload(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED_FOLDERS", 10)
    path, budget = write_zip(tmp_path / "a.zip", {"a/" * 15 + name: "" for name in "xy"}), archives.Budget()
    archives.extract(path, tmp_path / "first", budget=budget)
    with pytest.raises(BadFile, match="limit of 22 folders for 4 files"):
        archives.extract(path, tmp_path / "second", budget=budget)
    assert not (tmp_path / "second").exists()


def encrypted(content):
    flags = content.index(b"PK\x01\x02") + 8
    return content[:flags] + b"\x01" + content[flags + 1 :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (encrypted, "'p1' is encrypted"),
        (lambda content: content[:-30], "cannot be read as a ZIP"),
        (lambda content: content[:34] + b"\xff\xff" + content[36:], "'p1' cannot be unpacked"),
    ],
)
def test_damage(tmp_path, damage, cause):
    path = write_zip(tmp_path / "a.zip", {"p1": "some content"})
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BadFile, match=cause):
        archives.extract(path, tmp_path / "out")
