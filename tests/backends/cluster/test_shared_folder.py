"""Clusters purge their scratch space."""

import pytest

from diva_platform import scratch
from tests.backends.programs import program

pytestmark = pytest.mark.rig


def test_runs_go_on_after_the_folder_of_runs_was_removed(backend, make_backend, busybox, tmp_path):
    for _ in range(2):
        backend.check()
        with backend.workspace("run") as workspace:
            assert workspace.run(program(busybox, "echo", "done"), lambda: False).log == b"done\n"
        other = make_backend().owners
        assert other.site == backend.owners.site and not other.is_dead(backend.owners.name)
        for path in (tmp_path / "scratch").glob(f"{backend.name}*"):
            scratch.remove(path) if path.is_dir() else path.unlink()
