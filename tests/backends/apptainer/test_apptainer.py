"""What Apptainer would do with an image and an environment if it were left to itself."""

import os
import threading

import pytest

from diva_platform.backends.apptainer import delegation
from diva_platform.backends.apptainer.backend import ApptainerBackend
from diva_platform.backends.node import cgroups
from diva_platform.errors import PlatformFault
from tests.backends.programs import program, settings_in

real = pytest.mark.rig("apptainer")


@real
def test_a_variable_stays_text(shell, make_image):
    image = make_image(env={"OWN": "$(echo run) `echo run`"})
    outcome = shell('echo "$OWN|$GIVEN"', image=image, env={"GIVEN": "$(echo run), a=b"})
    assert outcome.log == b"$(echo run) `echo run`|$(echo run), a=b\n"


@real
def test_an_image_s_scripts_for_apptainer_are_plain_files(shell, make_image):
    script = "#!/bin/sh\necho run\n"
    image = make_image(files={".singularity.d/env/99-own.sh": script, ".singularity.d/actions/exec": script})
    assert shell("ls /.singularity.d", image=image).log == b"actions\nenv\n"


@real
def test_the_user_s_settings_for_apptainer_open_nothing(shell, tmp_path, monkeypatch):
    (tmp_path / "truth.txt").write_text("hidden")
    monkeypatch.setenv("APPTAINER_BIND", f"{tmp_path}:/diva/image/mnt,{tmp_path}")
    monkeypatch.setenv("APPTAINERENV_KEY", "hidden")
    outcome = shell('env; cat /mnt/truth.txt "$1/truth.txt" /proc/1/environ; ls /proc/1/root/; echo end', str(tmp_path))
    assert b"hidden" not in outcome.log and b"/proc/1/root/: Permission denied" in outcome.log


@real
def test_a_run_leaves_the_converted_image_as_it_was(backend, make_image):
    image = make_image(files={"app/model": "weights"})
    for _ in range(2):
        with backend.workspace("run") as workspace:
            command = "cat /app/model && echo other >/app/model && rm /bin/cat"
            outcome = workspace.run(program(image, "sh", "-c", command), lambda: False)
        assert (outcome.failure, outcome.log) == (None, b"weights")


@real
def test_workers_that_need_one_image_together_convert_it_once(make_backend, put, tiny_images):
    stored, asked = put(tiny_images.archive()), []
    arguments = stored.describe().id, lambda: asked.append(1) or stored
    workers = [threading.Thread(target=make_backend().prepare, args=arguments) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert len(asked) == 1 and make_backend().find(arguments[0])


@pytest.mark.parametrize(("uid", "words"), [(0, "no sandbox for root"), (1000, "name it in DIVA_APPTAINER")])
def test_the_doctor_says_why_nothing_can_run(tmp_path, monkeypatch, uid, words):
    monkeypatch.setattr(os, "getuid", lambda: uid)
    backend = ApptainerBackend(settings_in(tmp_path, apptainer=str(tmp_path / "absent")))
    with pytest.raises(PlatformFault, match=words):
        backend.check()
    [finding] = backend.diagnose()
    assert (finding.check, finding.status) == ("engine", "failed") and words in finding.message


def test_a_cgroup_that_is_not_the_user_s_own_is_left_alone(tmp_path, monkeypatch):
    (tmp_path / "cgroup.controllers").write_text("cpu memory")
    monkeypatch.setattr(cgroups, "own_memory_group", lambda: tmp_path)
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    with pytest.raises(PlatformFault, match="Delegate=yes"):
        delegation.parents(["own"])
    assert [path.name for path in tmp_path.iterdir()] == ["cgroup.controllers"]
