import json

import pytest

from diva_platform.backends.docker import container_setup, workspace
from diva_platform.backends.docker.backend import DockerBackend
from diva_platform.backends.docker.container_run import ContainerRun
from diva_platform.backends.docker.containers import create_volume
from diva_platform.backends.probes import Probes
from diva_platform.operations import doctor
from diva_platform.settings import Settings
from tests.fixtures.server import NO_ENGINE, run_diva
from tests.fixtures.services import free_ports

pytestmark = pytest.mark.slow

LIMITS = {"memory-limit", "cpu-limit", "process-limit"}


def problems(findings):
    found = {finding.check: finding for finding in findings if finding.status == "failed"}
    assert all(finding.remedy for finding in found.values())
    return found


@pytest.mark.engines
def test_a_sound_machine_passes(tmp_path, bundled_image):
    env = {"DIVA_HOME": str(tmp_path), "DIVA_BASE_IMAGE": bundled_image.id, "DIVA_MIN_FREE_MB": "1"}
    result = json.loads(run_diva("doctor", "--json", env=env).stdout)
    statuses = {finding["check"]: finding["status"] for finding in result["checks"]}
    assert result["ok"] and statuses["database"] == "warning"
    assert {statuses[check] for check in {"store", "disk", "engine", "sandbox", "network", "time-limit", *LIMITS}} == {
        "ok"
    }


@pytest.mark.long
def test_limits_that_the_engine_ignores_are_found(engine, bundled_image, tmp_path, monkeypatch):
    configuration = container_setup.configuration

    def lax(*arguments):
        config = configuration(*arguments)
        # The large share gets it a whole CPU even on a busy machine.
        config["HostConfig"] |= {"Memory": 0, "MemorySwap": 0, "PidsLimit": 0, "NanoCpus": 0, "CpuShares": 262144}
        return config

    monkeypatch.setattr(container_setup, "configuration", lax)
    probes = Probes(DockerBackend(Settings(home=tmp_path, min_free_mb=0), engine), bundled_image.id)
    # As an engine that keeps a VOLUME to itself, tells of no container's end, and writes to another disk.
    monkeypatch.setattr(workspace, "create_volume", lambda *given: create_volume(*given[:2], tmp_path))
    monkeypatch.setattr(ContainerRun, "_kill_events", lambda *_: set())
    monkeypatch.setattr(DockerBackend, "disks", lambda _: ["/proc"])
    findings = list(probes.findings(tmp_path))
    assert set(problems(findings)) == LIMITS | {"write-limit", "exit-status"}
    assert [finding.check for finding in findings if finding.status == "warning"] == ["disk-reserve"]


def test_a_runtime_that_the_engine_lacks(engine, tmp_path):
    found = problems(doctor.examine(Settings(home=tmp_path, runtime="not-installed", min_free_mb=1)))
    assert "no runtime 'not-installed'" in found["engine"].message


def test_each_trouble_is_named_with_its_remedy(lived_in):
    [report] = lived_in.facts["downloads"].values()
    lived_in.store.blobs.path(report).unlink()
    done = run_diva("doctor", env=lived_in.env | {"DIVA_MIN_FREE_MB": str(2**40)}, fails=True)
    assert "These checks failed: files, workers, disk, engine." in done.stderr
    assert "lacks 1 of" in done.stdout and "Run 'diva gc'" in done.stdout


def test_services_that_are_down_show_no_password(tmp_path):
    [closed] = free_ports(1)
    env = NO_ENGINE | {
        "DIVA_HOME": str(tmp_path),
        "DIVA_DATABASE_URL": f"postgresql://diva:first-secret@127.0.0.1:{closed}/diva",
        "DIVA_BLOB_URL": f"s3://key:second-secret@bucket?endpoint=http://127.0.0.1:{closed}",
        "DIVA_MIN_FREE_MB": "1",
    }
    done = run_diva("doctor", env=env, fails=True)
    assert "These checks failed: database, store, engine." in done.stderr
    assert "-secret" not in done.stdout + done.stderr
