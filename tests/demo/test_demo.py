"""The demo, from a wheel that is installed outside the checkout, and the mode with no engine."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from diva_platform.demo.manuscripts import write_page
from tests.fixtures.server import NO_ENGINE, Server
from tests.support import REPOSITORY

PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.fixture
def wheel(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(REPOSITORY, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build"))
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    shutil.rmtree(source)
    return next(tmp_path.glob("*.whl"))


@pytest.fixture
def installed(wheel, tmp_path):
    """The command `diva` of a new environment, which borrows only its dependencies from this one."""
    venv.create(environment := tmp_path / "environment")
    subprocess.run([*PIP, "--python", environment, "install", "--no-deps", wheel], check=True)
    # A folder named in a .pth file has its own .pth files ignored, so the checkout stays out of reach.
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(environment)}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return environment / "bin" / "diva"


@pytest.mark.slow
def test_the_wheel_holds_every_file_that_the_platform_reads(wheel):
    folders = {
        "diva_platform": "diva_platform",
        "diva_evaluators": "evaluators/diva_evaluators",
        "diva_manifests": "method_manifests",
        "diva_docker": "docker",
    }
    wanted = {
        f"{package}/{path.relative_to(REPOSITORY / folder)}"
        for package, folder in folders.items()
        for path in (REPOSITORY / folder).rglob("[!.]*")
        if path.is_file() and path.suffix != ".pyc"
    }
    with zipfile.ZipFile(wheel) as archive:
        assert wanted - set(archive.namelist()) == set()


@pytest.mark.long
@pytest.mark.timeout(600)
def test_the_demo_ends_in_three_leaderboards(installed, bundled_image, tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([installed, "demo", "--json"], env=env, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    boards = json.loads(done.stdout)
    assert [board["entries"][0]["method"] for board in boards] == [
        "diva/ink-layout",
        "diva/ink-baselines",
        "diva/ink-lines",
    ]
    failures = {
        entry["method"]: entry["failures"] for board in boards for entry in board["entries"] if entry["failures"]
    }
    assert failures == {"diva/colour-layout": {"exit-status": 1}}
    assert "curl -F image=@" in done.stderr
    assert "plain processes" not in done.stderr
    # The wheel holds all that the checkout's images were built from, so it finds them.
    assert "Building the bundled" not in done.stderr

    # A visitor sees the final phase's group scores, and has two entries to compare in each task's viewer.
    [folder] = tmp_path.glob("diva-demo-*")
    server = Server(folder)
    try:
        visitor = server.start().anonymous
        for board in boards:
            address = f"competitions/demo/leaderboards/{board['task']}"
            assert all(entry["groups"] for entry in visitor.get(address, phase="final")["entries"])
            assert len(visitor.get(address, phase="practice")["entries"]) == 2
    finally:
        server.stop()


@pytest.mark.long
def test_with_no_engine_only_bundled_code_runs_and_it_is_said(start_server, tmp_path):
    server = start_server(**NO_ENGINE)
    caller = server.user(organizer=True)
    truth = ("p.png", write_page(tmp_path, "p", seed=1)["pixel_truth"].read_bytes())
    run = caller.call("evaluators/hisdoc-layout", {"truth": truth, "prediction": truth})
    assert (run["provenance"]["runner"], run["report"]["metrics"]["mean_iu"]) == ("process", 1)
    assert "plain processes" in server.log.read_text()
    stranger = {"name": "m", "image": "diva/methods", "task": "hisdoc-layout", "command": "python3 -c pass"}
    refused = caller.until(caller.post("methods", {"manifest": stranger}), "refused", "ready")
    assert "no Docker engine" in refused["error"]["message"]
