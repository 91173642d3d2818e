"""The pod that a run is given."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from diva_platform.backends.cluster.survey import Survey
from diva_platform.backends.cluster.toolkit import Toolkit
from diva_platform.backends.cluster.workspace import ClusterWorkspace
from diva_platform.backends.kubernetes import pods
from diva_platform.errors import Invalid, PlatformFault
from diva_platform.settings import MEGABYTE, Settings
from tests.backends.programs import program


@pytest.fixture
def pod_of(tmp_path, blob):
    def make(run=None, **settings):
        (folder := tmp_path / "shared" / "run").mkdir(parents=True, exist_ok=True)
        survey = Survey("app", 1000, 100, "/$(FOLDER)", {"OWN": "$(IMAGE)"}, [], has_tmp=True)
        (workspace := ClusterWorkspace(folder, None)).add_file("page", "a.txt", blob)
        sandbox = workspace.sandbox(run or program("image"), SimpleNamespace(survey=survey), 0, has_own_cgroup=True)
        toolkit = Toolkit(tmp_path / "shared" / "toolkit", None, Path("lib/ld.so"), Path("bin/python3"), Path("own"))
        settings = Settings(shared_dir=str(tmp_path / "shared"), **settings)
        return pods.pod_of(sandbox, toolkit, settings, name="run", labels={}, images=("image", "base"))

    return make


def test_no_text_in_a_pod_can_be_expanded(pod_of):
    assert "$" not in json.dumps(pod_of(program("image", "echo", "$(WORD)", env={"GIVEN": "$(VALUE)"})))


def test_a_pod_mounts_only_its_own_part_of_the_claim(pod_of, tmp_path):
    [run] = pod_of(kubernetes_claim_dir=str(tmp_path))["spec"]["containers"]
    mounts = {one["subPath"]: one["readOnly"] for one in run["volumeMounts"] if one["name"] == "shared"}
    writable = ["exchange", "writable/home", "writable/input", "writable/output"]
    expected = dict.fromkeys(writable, False) | dict.fromkeys(["given-0", "hosts"], True)
    assert mounts == {f"shared/run/{name}": value for name, value in expected.items()} | {"shared/toolkit": True}


def test_a_folder_outside_the_claim_is_refused(pod_of, tmp_path):
    with pytest.raises(PlatformFault, match="DIVA_KUBERNETES_CLAIM_DIR"):
        pod_of(kubernetes_claim_dir=str(tmp_path / "elsewhere"))


def test_a_pod_reserves_all_that_it_may_use(pod_of):
    spec = pod_of(program("image", cpus=0.5, memory_bytes=100 * MEGABYTE))["spec"]
    for container in spec["containers"] + spec["initContainers"]:
        for amounts in container["resources"].values():
            assert (amounts["cpu"], int(amounts["memory"])) == ("500m", 100 * MEGABYTE + pods.OWN_MEMORY_BYTES)


@pytest.mark.parametrize(
    ("is_trusted", "policy_only", "label", "first"),
    [(False, False, "none", ["base"]), (False, True, "none", []), (True, False, "trusted", [])],
)
def test_only_a_trusted_program_keeps_the_network(pod_of, is_trusted, policy_only, label, first):
    pod = pod_of(program("image", is_trusted=is_trusted), kubernetes_policy_only=policy_only)
    assert pod["metadata"]["labels"][pods.NETWORK] == label
    assert [container["image"] for container in pod["spec"]["initContainers"]] == first


def test_the_operator_chooses_nodes_and_runtime(pod_of):
    spec = pod_of(kubernetes_nodes=("example.org/pool=contest",), runtime="kata")["spec"]
    assert (spec["nodeSelector"], spec["runtimeClassName"]) == ({"example.org/pool": "contest"}, "kata")
    with pytest.raises(Invalid, match="DIVA_KUBERNETES_NODES"):
        Settings.from_environment({"DIVA_KUBERNETES_NODES": "contest"})
