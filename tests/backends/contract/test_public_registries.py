"""Pulls through a front that behaves as public registries do: with bearer tokens, and with blobs on another host."""

import base64
import json
import threading
from contextlib import ExitStack

import pytest
import requests
from werkzeug import Request, Response
from werkzeug.serving import make_server
from werkzeug.utils import redirect

from diva_platform.errors import Invalid, PlatformFault
from diva_platform.images.model import Credentials
from tests.fixtures.engine import digest_of

LOGIN = Credentials("team", "pull-token")
INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"


class Front:
    def __init__(self, registry, serve):
        self.registry, self.is_private, self.is_exhausted = registry, False, False
        self.name, self._storage = serve(self._registry), serve(self._blobs)

    def _registry(self, request):
        login = request.headers.get("Authorization")
        if request.path == "/token":
            is_known = login == f"Basic {base64.b64encode(b'team:pull-token').decode()}"
            token = request.args.get("scope") if is_known or not self.is_private else "nothing"
            return Response(json.dumps({"token": token}), mimetype="application/json")
        if login != f"Bearer repository:{request.path.removeprefix('/v2/').rsplit('/', 2)[0]}:pull":
            return Response("", 401, {"WWW-Authenticate": f'Bearer realm="http://{self.name}/token",service="front"'})
        if self.is_exhausted:
            return Response("", 429)
        if "/blobs/" in request.path:
            return redirect(f"http://{self._storage}{request.path}", 307)
        return self._passed_on(request)

    def _blobs(self, request):
        """A signed address holds for one method, and allows no second login. The engine keeps its token on loopback."""
        if request.method != "GET" or request.headers.get("Authorization", "").startswith("Basic"):
            return Response("", 403)
        return self._passed_on(request)

    def _passed_on(self, request):
        reply = requests.get(f"http://{self.registry}{request.path}", headers={"Accept": f"{INDEX}, {MANIFEST}"})
        return Response(reply.content, reply.status_code, content_type=reply.headers["Content-Type"])


@pytest.fixture
def front(registry):
    with ExitStack() as servers:

        def serve(answer):
            server = make_server("127.0.0.1", 0, Request.application(answer), threaded=True)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            servers.callback(server.shutdown)
            return f"127.0.0.1:{server.server_port}"

        yield Front(registry, serve)


@pytest.fixture
def pull(pull, front):
    return lambda pushed, credentials=None: pull(pushed.replace(front.registry, front.name), credentials)


def test_the_plainest_image_of_an_index_is_pulled(pull, tiny_images, registry):
    name = tiny_images.push(shell=False)
    url = f"http://{registry}/v2/{name.removeprefix(f'{registry}/').removesuffix(':1')}/manifests"
    own = {"os": "linux", "architecture": json.loads(tiny_images.parts(shell=False)[0])["architecture"]}
    platforms = {
        "/attestation": {"os": "unknown", "architecture": "unknown"},
        "/other": own | {"architecture": "s390x"},
        "/newer": own | {"variant": "v9"},
        "/plain": own,
    }
    entries = []
    for workdir, platform in platforms.items():
        tiny_images.push(name=name, shell=False, workdir=workdir, architecture=platform["architecture"])
        content = requests.get(f"{url}/1", headers={"Accept": MANIFEST}).content
        entries.append(
            {"mediaType": MANIFEST, "digest": digest_of(content), "size": len(content), "platform": platform}
        )
    index = json.dumps({"schemaVersion": 2, "mediaType": INDEX, "manifests": entries}).encode()
    requests.put(f"{url}/1", data=index, headers={"Content-Type": INDEX}).raise_for_status()
    image = pull(name)
    assert (image.workdir, image.digest) == ("/plain", digest_of(index))


def test_a_private_image_needs_a_token_and_the_servers_netrc_stays_out(pull, front, tiny_images, tmp_path, monkeypatch):
    name, front.is_private = tiny_images.push(shell=False, workdir="/private"), True
    (tmp_path / "netrc").write_text("default login team password pull-token\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert pull(name, LOGIN).workdir == "/private"
    with pytest.raises(Invalid, match="pull token"):
        pull(name)


def test_a_limit_on_pulls_is_named(pull, front, registry):
    front.is_exhausted = True
    with pytest.raises(PlatformFault, match="no more pulls"):
        pull(f"{registry}/team/image:1")
