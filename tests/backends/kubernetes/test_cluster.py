"""What only a real cluster shows."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from diva_platform.backends.kubernetes.api import Api
from diva_platform.backends.probes import Probes
from diva_platform.errors import PlatformFault
from diva_platform.findings import with_cause
from tests.backends.kubernetes.relay import Relay
from tests.backends.kubernetes.rig import kubectl, pods, sandboxes
from tests.backends.programs import code_of, program
from tests.fixtures.engine import LOGIN, link_to
from tests.fixtures.server import eventually
from tests.support import REPOSITORY

pytestmark = pytest.mark.rig("kubernetes")

UNTIL_RELEASED = "touch /diva/output/started; until [ -e /diva/output/released ]; do sleep 0.1; done"
NOWHERE = {"kubernetes_nodes": ("pool=none",)}


class Run:
    """In the background."""

    def __init__(self, pool, workspace, image, script, **options):
        self.workspace, self.cancel = workspace, threading.Event()
        self.future = pool.submit(workspace.run, program(image, "sh", "-c", script, **options), self.cancel.is_set)

    def started(self):
        eventually(lambda: self.future.done() or self.workspace.written_files())
        assert not self.future.done(), self.future.result()
        return self

    def release(self):
        self.workspace.collect_file("started").with_name("released").touch()


@pytest.fixture
def start(backend, busybox):
    with ExitStack() as stack, ThreadPoolExecutor() as pool, ExitStack() as cancels:

        def run(script=UNTIL_RELEASED, *, on=backend, image=busybox, **options):
            started = Run(pool, stack.enter_context(on.workspace("run")), image, script, **options)
            cancels.callback(started.cancel.set)
            return started

        yield run


@contextmanager
def applied(kind, name, **fields):
    kubectl("create", "-f", "-", given={"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} | fields)
    try:
        yield
    finally:
        kubectl("delete", kind, name)


def post(path, kind, name, **fields):
    document = {"kind": kind, "metadata": {"name": name}} | fields
    kubectl("create", "--raw", f"/api/v1/namespaces/diva/pods/{name}/{path}", "-f", "-", given=document)


def test_a_pod_has_no_token_and_learns_nothing_of_the_cluster(shell):
    outcome = shell("env; cat /proc/mounts /etc/resolv.conf; grep Seccomp_filters /proc/self/status")
    assert outcome.log.endswith(b"nameserver 127.0.0.1\nSeccomp_filters:\t2\n")
    assert b"KUBERNETES" not in outcome.log and b"serviceaccount" not in outcome.log


def test_an_image_has_no_hold_on_the_init(start, make_image, tmp_path):
    files = {"etc/ld.so.preload": "/listed.so\n", ".diva": link_to("/diva/output"), "diva": link_to("/.diva/python")}
    image = make_image(files=files, env={"LD_PRELOAD": "/named.so", "PYTHONHOME": "/app"})
    script = (
        f"echo $LD_PRELOAD; cat /etc/ld.so.preload; renice -n 19 -p 1 2>&1 | grep -o 'not permitted'; {UNTIL_RELEASED}"
    )
    run = start(script, image=image).started()
    eventually(lambda: pods(tmp_path)[0]["status"]["phase"] == "Running")
    # The init's loader would complain of each library that it was told to load.
    assert kubectl("logs", "--container=run", *sandboxes(tmp_path)) == ""
    run.release()
    assert run.future.result().log == b"/named.so\n/listed.so\nnot permitted\n"


def test_a_program_cannot_write_its_own_report(shell):
    outcome = shell("""echo '{"fault": "not mine", "exit_status": 0}' > /.diva/exchange && exit 3""")
    assert (code_of(outcome), outcome.exit_status) == ("exit-status", 3)


def test_a_closed_folder_hides_no_writes(shell, make_image):
    script = "mkdir -m 300 $0; for n in $(seq 9); do head -c 1000000 /dev/zero > $0/$n; done; sleep 20; echo unseen"
    outcome = shell(script, image=make_image(user="app"))
    assert (code_of(outcome), outcome.log) == ("output-too-large", b"")


def test_an_image_that_cannot_take_a_mount_is_to_blame(shell, make_image):
    assert code_of(shell("true", image=make_image(files={"etc/hosts/": ""}))) == "cannot-start"


def test_a_pod_runs_what_was_pinned_though_the_tag_has_moved(backend, make_backend, start, make_image, tiny_images):
    image = make_image("echo pinned")
    assert start("/app/run.sh", image=image).future.result().log == b"pinned\n"
    repository = os.environ["DIVA_KUBERNETES_REGISTRY"].removeprefix("http://")
    tiny_images.push("echo moved", name=f"{repository}:{image.removeprefix('sha256:')}", auth=LOGIN)
    for one in (backend, make_backend()):
        assert start("/app/run.sh", on=one, image=image).future.result().log == b"pinned\n"


def test_an_image_that_the_registry_lost_is_pushed_again(make_backend, start, make_image, tmp_path):
    nowhere, image = make_backend(**NOWHERE), make_image("echo back")
    run = start("/app/run.sh", on=nowhere, image=image)
    [pod] = eventually(lambda: pods(tmp_path))
    host, _, path = pod["spec"]["containers"][0]["image"].partition("/")
    requests.delete(f"http://{host}/v2/{path.replace('@', '/manifests/')}", auth=LOGIN).raise_for_status()
    try:
        kubectl("label", "node/node", "pool=none")
        with pytest.raises(PlatformFault, match="could not pull"):
            run.future.result()
        assert start("/app/run.sh", on=nowhere, image=image).future.result().log == b"back\n"
    finally:
        kubectl("label", "node/node", "pool-")


@pytest.mark.parametrize(
    "remove",
    [
        lambda name: post("eviction", "Eviction", name, apiVersion="policy/v1"),
        lambda name: kubectl("delete", "pod", name, "--wait=false"),
        lambda name: kubectl("delete", "pod", name, "--force"),
    ],
    ids=["evicted", "deleted", "forced"],
)
def test_a_pod_that_is_taken_away_is_the_platforms_fault(start, tmp_path, remove):
    run = start().started()
    remove(*sandboxes(tmp_path))
    with pytest.raises(PlatformFault):
        run.future.result()
    assert not pods(tmp_path)


def test_a_lost_node_is_the_platforms_fault(make_backend, start, tmp_path, monkeypatch):
    monkeypatch.setattr("diva_platform.backends.kubernetes.backend._GONE_SECONDS", 1)
    run = start(on=make_backend(**NOWHERE))
    with applied("Node", "lost", spec={"taints": [{"key": "lost", "effect": "NoExecute"}]}):
        post("binding", "Binding", *eventually(lambda: sandboxes(tmp_path)), apiVersion="v1", target={"name": "lost"})
        with pytest.raises(PlatformFault, match="TaintManager"):
            run.future.result()
        assert not pods(tmp_path)


def test_runs_outlast_an_outage_of_the_api(make_backend, start, tmp_path, monkeypatch):
    config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    address = urlsplit((cluster := config["clusters"][0]["cluster"])["server"])
    with Relay((address.hostname, address.port)) as relay:
        cluster["server"] = "https://{}:{}".format(*relay.address)
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        backend = make_backend()
        finishing, cancelled = (start(on=backend, cpus=0.5).started() for _ in range(2))
        relay.stop()
        assert "cannot be reached" in eventually(backend.notice)
        with pytest.raises(PlatformFault, match="cannot be reached"):
            backend.check()
        new = start("echo new", on=backend, cpus=0.5)
        finishing.release()
        cancelled.cancel.set()
        assert cancelled.future.result().cancelled
        eventually(lambda: sorted(pod["status"]["phase"] for pod in pods(tmp_path)) == ["Running", "Succeeded"])
        assert not finishing.future.done() and not new.future.done()
        relay.start()
        assert (finishing.future.result().failure, new.future.result().log) == (None, b"new\n")
        eventually(lambda: not pods(tmp_path))
        backend.check()
        assert backend.notice() is None


def test_runs_wait_for_the_quota_and_are_not_charged_for_it(backend, start, tmp_path):
    with applied("ResourceQuota", "small", spec={"hard": {"pods": 1}}):
        first = start().started()
        waiting, cancelled = start("echo next", timeout_seconds=2), start()
        assert "exceeded quota: small" in eventually(backend.notice)
        cancelled.cancel.set()
        assert cancelled.future.result().cancelled and len(pods(tmp_path)) == 1 and not waiting.future.done()
        first.release()
        assert (waiting.future.result().failure, waiting.future.result().log) == (None, b"next\n")
    assert backend.notice() is None


def test_a_run_that_fits_no_node_says_so_and_can_be_cancelled(make_backend, start, tmp_path):
    run = start(on=(backend := make_backend(node_cpus=0)), cpus=4096)
    notice = eventually(backend.notice)
    assert "Insufficient cpu" in notice and "DIVA_NODE_CPUS" in notice
    run.cancel.set()
    assert run.future.result().cancelled and not pods(tmp_path)


def test_a_sweep_spares_an_owner_s_pod_until_it_dies(backend, busybox, tmp_path):
    arguments = "kubernetes", tmp_path, busybox, "sh", "-c", UNTIL_RELEASED
    with subprocess.Popen([sys.executable, "-m", "tests.backends.programs", *arguments], cwd=REPOSITORY) as worker:
        try:
            eventually(lambda: list(tmp_path.rglob("started")))
            for _ in range(2):
                backend.sweep()
            assert ["deletionTimestamp" in pod["metadata"] for pod in pods(tmp_path)] == [False]
        finally:
            worker.kill()
    backend.sweep()
    assert not pods(tmp_path)


def test_the_proof_finds_a_policy_that_does_nothing(make_backend, start):
    """The rig's network plugin enforces none."""
    kubectl("label", "--overwrite", "namespace/diva", "pod-security.kubernetes.io/enforce=baseline")
    try:
        assert "NET_ADMIN" in str(start().future.exception().__cause__)
        backend = make_backend(kubernetes_policy_only=True)
        findings = Probes(backend, backend.toolkit().image.id).proof()
    finally:
        kubectl("label", "--overwrite", "namespace/diva", "pod-security.kubernetes.io/enforce=privileged")
    assert [finding.status for finding in findings] == ["failed", "ok", "ok"]
    assert "A container connected" in findings[0].message


def test_no_program_starts_if_its_network_stays(start, monkeypatch):
    create = Api.create

    def create_without_the_capability(api, pod):
        del pod["spec"]["initContainers"][0]["securityContext"]["capabilities"]["add"]
        create(api, pod)

    monkeypatch.setattr(Api, "create", create_without_the_capability)
    with pytest.raises(PlatformFault, match="network") as raised:
        (run := start()).future.result()
    assert "eth0" in with_cause(raised.value) and not run.workspace.written_files()


def test_the_role_allows_only_what_runs_need(start, tmp_path):
    start().started()
    [pod] = pods(tmp_path)
    rights = subprocess.check_output([os.environ["TEST_KUBECTL"], "auth", "can-i", "--list"], text=True).splitlines()
    own = [line.split(None, 3) for line in rights[1:] if not line.startswith((" ", "selfsubject"))]
    assert own == [["pods", "[]", "[]", "[create delete list watch]"]]
    spec, [container] = pod["spec"], pod["spec"]["containers"]
    with closing(Api("")) as api:
        for change, words in [
            ({"hostPID": True}, "no namespace"),
            ({"volumes": [*spec["volumes"], {"name": "keys", "secret": {"secretName": "absent"}}]}, "only a claim"),
            ({"containers": [container | {"envFrom": [{"secretRef": {"name": "absent"}}]}]}, "Secret"),
            ({"containers": [container | {"securityContext": {}}]}, "no privilege"),
        ]:
            with pytest.raises(PlatformFault) as refusal:
                api.create({"metadata": {"name": "refused"}, "spec": spec | change | {"nodeName": "absent"}})
            assert words in str(refusal.value.__cause__) and words not in refusal.value.message
