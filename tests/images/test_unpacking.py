"""Layers become a folder as an engine would lay them out, and nothing in them reaches outside it."""

import gzip
import json
import os
import stat
import tarfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from diva_platform import root_folders
from diva_platform.errors import Invalid, TooLarge
from diva_platform.images import unpacking
from tests.fixtures.engine import TinyImages, digest_of, link_to, tar_of


def special(kind, target=""):
    member = tarfile.TarInfo()
    member.type, member.linkname = kind, target
    return member


def contents(root):
    """Each file's text, each link's target after an arrow, and None for a folder."""
    found = {}
    for path in root.rglob("*"):
        text = f"-> {path.readlink()}" if path.is_symlink() else None if path.is_dir() else path.read_text()
        found[str(path.relative_to(root))] = text
    return found


@pytest.fixture
def unpack(read, tmp_path_factory):
    def run(*layers, pack=bytes, **options):
        archives = [tar_of(layer) for layer in layers]
        rootfs = {"type": "layers", "diff_ids": [digest_of(archive) for archive in archives]}
        config = json.dumps({"architecture": "amd64", "os": "linux", "rootfs": rootfs}).encode()
        root = tmp_path_factory.mktemp("unpacked") / "root"
        unpacking.unpack(read(TinyImages.archive_of(config, map(pack, archives))), root, **options)
        return root

    return run


@pytest.mark.parametrize(
    ("upper", "expected"),
    [
        ({"app/a": "new"}, {"app": None, "app/a": "new", "app/b": "old"}),
        ({"app/.wh.a": ""}, {"app": None, "app/b": "old"}),
        ({".wh.app": ""}, {}),
        ({"app/.wh.absent": ""}, {"app": None, "app/a": "old", "app/b": "old"}),
        ({"app/.wh..wh..opq": "", "app/c": "new"}, {"app": None, "app/c": "new"}),
        ({"app/c": "new", "app/.wh..wh..opq": ""}, {"app": None, "app/c": "new"}),
        ({"app": "now a file"}, {"app": "now a file"}),
        ({"app/a/": "", "app/a/c": "new"}, {"app": None, "app/a": None, "app/a/c": "new", "app/b": "old"}),
        ({"app": link_to("/opt")}, {"app": "-> /opt"}),
        ({"app/a": special(tarfile.CHRTYPE), "app/b": special(tarfile.FIFOTYPE)}, {"app": None}),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_layer_changes_those_below_it(unpack, upper, expected, pack):
    assert contents(unpack({"app/a": "old", "app/b": "old"}, upper, pack=pack)) == expected


def test_a_file_below_a_link_lands_where_the_link_leads_in_the_image(unpack):
    root = unpack({"usr/bin/": "", "bin": link_to("/usr/bin")}, {"bin/tool": "new"})
    assert contents(root) == {"usr": None, "usr/bin": None, "usr/bin/tool": "new", "bin": "-> /usr/bin"}


def test_a_later_layer_replaces_one_name_of_a_hard_link(unpack):
    root = unpack({"a": "old", "b": special(tarfile.LNKTYPE, "a")}, {"a": "new"})
    assert contents(root) == {"a": "new", "b": "old"}


def test_no_file_is_setuid_and_all_can_be_read_and_removed(unpack):
    root = unpack({"su": ("", 0o6755), "closed/": ("", 0), "closed/key": ("", 0), "tmp/": ("", 0o1777)})
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in root.rglob("*")}
    assert modes == {"su": 0o755, "closed": 0o700, "key": 0o400, "tmp": 0o1777}


def test_only_wanted_files_are_written(unpack):
    layer = {"etc/passwd": "root", "bin/a": "large", "bin/b": special(tarfile.LNKTYPE, "bin/a")}
    assert contents(unpack(layer, is_wanted="etc/passwd".__eq__)) == {"etc": None, "etc/passwd": "root", "bin": None}


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        ({"loop": link_to("loop"), "loop/a": ""}, "symbolic links"),
        ({"a": "", "a/b": ""}, "File exists"),
        ({"a": special(tarfile.LNKTYPE, "absent")}, "No such file"),
        ({"a/": "", "b": special(tarfile.LNKTYPE, "a")}, "a hard link to a folder"),
        ({"a/.wh...": ""}, "deletes no file"),
        ({"x" * 300: ""}, "too long"),
        ({"a/" * unpacking.MAX_DEPTH + "b": ""}, "nested more than 200 deep"),
    ],
)
def test_a_damaged_layer_is_refused_without_naming_the_server_s_folders(unpack, layer, cause, tmp_path_factory):
    with pytest.raises(Invalid, match=cause) as refusal:
        unpack(layer)
    assert str(tmp_path_factory.getbasetemp()) not in refusal.value.message


def test_the_files_of_all_layers_count_towards_one_limit(unpack, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_ENTRIES", 3)
    unpack({"a": "", "b": ""}, {"c": ""})
    with pytest.raises(TooLarge, match="more than 3 files"):
        unpack({"a": "", "b": ""}, {"c": "", "d": ""})


# OUTSIDE stands for the full path of a folder beside the root.
PARTS = st.sampled_from(["a", "b", "..", "OUTSIDE", "kept", ".wh.a", ".wh.kept", ".wh..wh..opq"])
PATHS = st.lists(PARTS, min_size=1, max_size=3).map("/".join)
KINDS = st.sampled_from([tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(layers=st.lists(st.dictionaries(PATHS, st.tuples(KINDS, PATHS), min_size=1, max_size=4), min_size=1, max_size=2))
def test_no_layer_touches_anything_outside_the_root(unpack, tmp_path_factory, layers):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "kept").write_text("the server's")
    before = [path.stat() for path in (outside, outside / "kept")]

    def placed(path):
        return path.replace("OUTSIDE", str(outside))

    made = [{placed(name): special(kind, placed(to)) for name, (kind, to) in layer.items()} for layer in layers]
    with suppress(Invalid):
        root = unpack({"a": link_to(str(outside)), "b": link_to(f"../../{outside.name}")}, *made)
        assert list(root.parent.iterdir()) == [root]
    assert [path.stat() for path in (outside, outside / "kept")] == before
    assert contents(outside) == {"kept": "the server's"}


NAMES = st.lists(st.sampled_from(["a", "b", "c", "..", ".", ""]), min_size=1, max_size=4).map("/".join)


@given(links=st.dictionaries(st.sampled_from(["a", "b", "c/a", "c/b"]), NAMES.filter(bool)), path=NAMES)
def test_a_resolved_path_lies_in_the_root_and_passes_through_no_link(tmp_path_factory, links, path):
    root = tmp_path_factory.mktemp("root")
    (root / "c").mkdir()
    for name, target in links.items():
        (root / name).symlink_to(target)
    try:
        found = root_folders.resolve(root, path)
    except OSError as error:
        assert "symbolic links" in str(error)
    else:
        assert found.is_relative_to(root) and os.path.realpath(found) == str(found)
