"""An image's USER, HOME and the rest, worked out with no engine."""

import io
import json

import pytest

from diva_platform.backends.cluster import survey
from diva_platform.backends.cluster.image_folder import ImageFolder
from diva_platform.errors import Invalid
from diva_platform.images import archives
from tests.fixtures.engine import TinyImages, digest_of, tar_of


@pytest.fixture
def root(tmp_path):
    for folder in ("etc", "root", "home/app", "tmp"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "etc/passwd").write_text(
        "root:x:0:0::/root:/bin/sh\n# a remark\napp:x:1000:100::/home/app:/bin/sh\nlost:x:7:7::/absent:/bin/sh\n"
    )
    (tmp_path / "etc/group").write_text("staff:x:50:\n")
    return tmp_path


@pytest.mark.parametrize(
    ("user", "uid", "gid", "home"),
    [
        ("", 0, 0, "/root"),
        ("app", 1000, 100, "/home/app"),
        ("1000", 1000, 100, "/home/app"),
        ("app:staff", 1000, 50, "/home/app"),
        ("4321:77", 4321, 77, None),
        ("4321", 4321, 0, None),
        ("lost", 7, 7, None),
        ("stranger", None, 0, None),
        ("app:strangers", 1000, None, "/home/app"),
        (str(2**32), None, 0, None),
    ],
)
def test_the_user_is_found_in_the_image(root, user, uid, gid, home):
    found = survey.of({"User": user}, root)
    assert (found.uid, found.gid, found.env.get("HOME")) == (uid, gid, home)


def test_a_link_to_the_table_of_users_stays_in_the_image(root, tmp_path_factory):
    (own := tmp_path_factory.mktemp("server") / "passwd").write_text("app:x:1:1::/:/bin/sh\n")
    (root / "etc/passwd").unlink()
    (root / "etc/passwd").symlink_to(own)
    assert survey.of({"User": "app"}, root).uid is None


def test_paths_are_made_absolute_and_variables_keep_their_text(root):
    found = survey.of({"WorkingDir": "app", "Volumes": {"data/../cache/": {}}, "Env": ["A=$(b)=c", "BARE"]}, root)
    assert (found.workdir, found.volumes, found.env["A"]) == ("/app", ["/cache"], "$(b)=c")
    assert "BARE" not in found.env and "/usr/bin" in found.env["PATH"]


def test_a_folder_tmp_that_is_closed_to_the_user_does_not_count(root):
    (root / "tmp").chmod(0o755)
    assert [survey.of({"User": user}, root).has_tmp for user in ("root", "app")] == [True, False]


@pytest.mark.parametrize("config", [{"Volumes": [1]}, {"Volumes": True}])
def test_a_damaged_configuration_is_the_image_s_fault_and_leaves_nothing(image_store, tmp_path, config):
    layer = tar_of({"a": ""})
    rootfs = {"type": "layers", "diff_ids": [digest_of(layer)]}
    document = json.dumps({"architecture": "amd64", "os": "linux", "rootfs": rootfs, "config": config}).encode()
    archive = io.BufferedReader(io.BytesIO(TinyImages.archive_of(document, [layer])))
    stored = archives.read(image_store, archive, ["linux/amd64"], 10**6)
    with pytest.raises(Invalid, match="configuration is damaged"):
        ImageFolder(tmp_path, 0, with_files=True).add(stored.describe().id, lambda: stored)
    assert [path.name for path in tmp_path.iterdir()] == ["locks"]
