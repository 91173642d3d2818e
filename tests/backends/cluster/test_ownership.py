"""A worker sweeps up only after the dead."""

import subprocess
import sys

from diva_platform.backends.cluster.owners import Owners

OWNER = """
import sys, pathlib
from diva_platform.backends.cluster.owners import Owners
owner = Owners(pathlib.Path(sys.argv[1]))
print(owner.folder.name, owner.site, flush=True)
input()
"""


def test_an_owner_is_dead_once_its_process_is_killed(tmp_path):
    mine = Owners(tmp_path / "runs")
    command = [sys.executable, "-c", OWNER, tmp_path / "runs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        name, site = other.stdout.readline().split()
        assert site == mine.site and mine.folder.exists()
        assert not mine.dead_folders()
        other.kill()
    assert [folder.name for folder in mine.dead_folders()] == [name]
    mine.close()


def test_two_owners_in_one_process_see_each_other_alive(tmp_path):
    first, second = Owners(tmp_path / "runs"), Owners(tmp_path / "runs")
    (first.folder / "run").mkdir()
    assert not second.is_dead(first.name) and not second.is_dead(first.name)
    first.close()
    assert second.is_dead(first.name) and not list((tmp_path / "runs").iterdir())


def test_another_platform_is_another_site(tmp_path):
    assert Owners(tmp_path / "one").site != Owners(tmp_path / "two").site
