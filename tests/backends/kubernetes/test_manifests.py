"""The server and a worker as pods, from the manifests of docker/kubernetes."""

import json
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from tests.backends.kubernetes.relay import Relay
from tests.backends.kubernetes.rig import kubectl
from tests.fixtures.contest import SHOUT, TEXT, manifest
from tests.fixtures.engine import LOGIN, digest_of, tar_of
from tests.fixtures.server import User, eventually
from tests.support import REPOSITORY

pytestmark = pytest.mark.rig("kubernetes")

NAMESPACE = "contest"


def in_namespace(*arguments, **options):
    return kubectl("--namespace", NAMESPACE, *arguments, **options)


@pytest.fixture
def platform_image(tiny_images, chosen_backend):
    """Building docker/server takes minutes and an index, so this starts the `diva` that the pods have mounted."""
    layers = [Path(os.environ["TEST_BASE_ARCHIVE"]).read_bytes(), tar_of({"id": "platform"})]
    config = {"os": "linux", "architecture": tiny_images.platform.partition("/")[2]}
    config["config"] = {"Entrypoint": ["diva"], "Env": [f"PATH={sys.prefix}/bin:/usr/bin"]}
    config["rootfs"] = {"type": "layers", "diff_ids": list(map(digest_of, layers))}
    name = f"{urlsplit(os.environ['DIVA_KUBERNETES_REGISTRY']).netloc}/diva/platform:1"
    return tiny_images.push_parts(json.dumps(config).encode(), layers, name=name, auth=LOGIN)


@pytest.fixture
def overlay(tmp_path, platform_image):
    """As an operator would write one."""
    shutil.copytree(REPOSITORY / "docker" / "kubernetes", (folder := tmp_path / "overlay") / "shipped")
    patch = []
    for number, path in enumerate(sorted({sys.base_prefix, sys.prefix, str(REPOSITORY)})):
        mount = {"name": f"code-{number}", "mountPath": path, "readOnly": True}
        for place, value in {
            "volumes": {"name": mount["name"], "hostPath": {"path": path}},
            "containers/0/volumeMounts": mount,
        }.items():
            patch.append({"op": "add", "path": f"/spec/template/spec/{place}/-", "value": value})
    patch.append({"op": "add", "path": "/spec/template/spec/terminationGracePeriodSeconds", "value": 5})
    name, _, tag = platform_image.rpartition(":")
    kustomization = {
        "namespace": NAMESPACE,
        "resources": ["shipped"],
        "images": [{"name": "registry.invalid/diva-platform", "newName": name, "newTag": tag}],
        "patches": [{"target": {"kind": "Deployment"}, "patch": json.dumps(patch)}],
    }
    (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
    return folder


@pytest.fixture
def settings(postgresql, s3, tiny_images, chosen_backend):
    host = urlsplit(os.environ["DIVA_KUBERNETES_REGISTRY"]).netloc
    with ExitStack() as relays:

        def for_pods(url, port):
            relay = relays.enter_context(Relay(("127.0.0.1", port), os.environ["TEST_ADDRESS_FOR_PODS"]))
            return url.replace(f"127.0.0.1:{port}", "{}:{}".format(*relay.address))

        yield {name: os.environ[name] for name in ("DIVA_KUBERNETES_REGISTRY", "DIVA_KUBERNETES_REGISTRY_LOGIN")} | {
            "DIVA_DATABASE_URL": for_pods(postgresql.new_database(), postgresql.port),
            "DIVA_BLOB_URL": for_pods(s3.new_url(), urlsplit(s3.endpoint).port),
            "DIVA_BASE_IMAGE": tiny_images.push_base(registry=host, auth=LOGIN),
            # Only a mirror is asked without TLS.
            "DIVA_REGISTRY_MIRRORS": f"{host}=http://{host}",
            "DIVA_REGISTRY_LOGINS": f"{host}={':'.join(LOGIN)}",
            "DIVA_KEEP_IMAGES": "false",
            "DIVA_NODE_CPUS": "1",
        }


@pytest.fixture
def deployed(overlay, settings, tmp_path):
    """The server's address. Its volume starts empty, so it pulls the base image and builds the bundled ones."""
    (tmp_path / "volume").mkdir()
    volume = {"hostPath": {"path": str(tmp_path / "volume")}, "accessModes": ["ReadWriteMany"]}
    volume |= {"capacity": {"storage": "1Ti"}, "claimRef": {"namespace": NAMESPACE, "name": "diva-runs"}}
    pull_secret = json.loads(kubectl("get", "secret/diva-registry", "--output=json"))
    with ExitStack() as cleanup:
        cleanup.callback(kubectl, "delete", "--wait=false", f"namespace/{NAMESPACE}", f"persistentvolume/{NAMESPACE}")
        kubectl("create", "namespace", NAMESPACE)
        for kind, name, fields in [
            ("PersistentVolume", NAMESPACE, {"spec": volume}),
            ("Secret", "diva-settings", {"stringData": settings}),
            ("Secret", "diva-registry", {key: pull_secret[key] for key in ("type", "data")}),
        ]:
            in_namespace("create", "-f-", given={"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} | fields)
        kubectl("apply", "--kustomize", overlay)
        cleanup.callback(in_namespace, "delete", "deployments", "--all", "--cascade=foreground")
        cleanup.callback(lambda: print(in_namespace("logs", "--selector=app.kubernetes.io/name", "--tail=30")))
        in_namespace("wait", "--for=condition=Available", "--timeout=480s", "deployments", "--all")
        address = eventually(
            lambda: in_namespace("get", "endpoints/diva-server", "--output=jsonpath={.subsets[0].addresses[0].ip}")
        )
        yield f"http://{address}:8000"


@pytest.mark.timeout(900)
def test_the_shipped_platform_carries_out_a_stranger_s_run(deployed, tiny_images, tmp_path):
    token = in_namespace("exec", "deployment/diva-server", "--", "diva", "user", "add", "team").strip()
    team = User(SimpleNamespace(url=deployed), "team", token)
    document = json.dumps(manifest("archive", command="/app/run.sh in.txt out.txt"))
    files = {"archive": ("image.tar", tiny_images.archive(SHOUT))}
    reply = team.request("POST", "methods", data={"manifest": document}, files=files)
    assert reply.ok, reply.text
    registration = team.until(reply.json(), "ready", "refused")
    assert registration["status"] == "ready", registration["error"]
    run = team.call(registration["method"]["url"], TEXT)
    assert run["status"] == "succeeded", run
    assert team.request("GET", run["outputs"]["answer"]["url"]).text == "INK"
    eventually(lambda: not in_namespace("get", "pods", "--selector=diva-platform/owner", "--output=name"))
