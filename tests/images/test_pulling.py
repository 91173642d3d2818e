"""Pulls from a real registry, behind a front with Docker Hub's rules."""

import base64
import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import requests
from werkzeug import Response

from diva_platform.errors import Invalid, TooLarge
from diva_platform.images import pulling, references
from diva_platform.images.model import Credentials
from diva_platform.images.registries import RegistryAway
from diva_platform.images.sources import Sources
from tests.fixtures.engine import HTPASSWD, LOGIN, MANIFEST, Registry, digest_of
from tests.fixtures.hub import OPERATOR, TEAM

MODEL = {"model": random.Random(1).randbytes(900_000)}


@pytest.fixture
def pull(store, tiny_images):
    """Returns the digest and the description of the image."""

    def run(name, login=None, **settings):
        credentials = references.credentials(name, *login, second_guess="account") if login else None
        sources = Sources(replace(store.settings, **settings), references.parse(name), credentials)
        version = sources.find_digest(sources.reference.version)
        digest, image = pulling.pull(store, sources, version, [tiny_images.platform])
        return digest, image.describe()

    return run


@pytest.fixture
def push(hub, tiny_images):
    return lambda private=False, **options: hub.name_of(tiny_images.push(shell=False, **options), private=private)


def test_an_index_costs_one_pull_and_a_repeat_none(pull, hub, tiny_images):
    pushed, digest = tiny_images.push_index(shell=False, workdir="/plain")
    for name in (hub.name_of(pushed), f"{hub.name_of(pushed)}@{digest}"):
        found, image = pull(name)
        assert (found, image.workdir, hub.pulls) == (digest, "/plain", [None])
    assert sum(request.startswith("GET") and "/manifests/" in request for request in hub.requests) == 2


def test_a_layer_is_downloaded_once_for_all_who_need_it(pull, hub, tiny_images):
    images = [tiny_images.parts("true") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        pulled = list(pool.map(pull, [hub.name_of(tiny_images.push_parts(*parts)) for parts in images]))
    assert [image.id for _, image in pulled] == [digest_of(config) for config, _ in images]
    # Each of the others asks for one byte, to show that its repository has the layer too.
    assert hub.sent[digest_of(base := images[0][1][0])] == len(base) + 3


def test_the_registry_must_hold_every_layer_even_if_the_store_does(pull, hub, tiny_images, registry):
    config, layers = tiny_images.parts(shell=False)
    pull(name := hub.name_of(tiny_images.push_parts(config, layers)))
    repository = references.parse(name).repository
    requests.delete(f"http://{registry}/v2/{repository}/blobs/{digest_of(layers[-1])}").raise_for_status()
    with pytest.raises(Invalid, match="lacks a part"):
        pull(name)


def test_naming_another_images_layer_does_not_bring_it(pull, hub, tiny_images):
    config, layers = tiny_images.parts(shell=False)
    pull(hub.name_of(tiny_images.push_parts(config, layers), private=True), TEAM)
    with pytest.raises(Invalid, match="not the one"):
        pull(hub.name_of(tiny_images.push_parts(config, tiny_images.parts(shell=False)[1])))


def test_a_broken_download_goes_on_where_it_stopped(pull, hub, tiny_images):
    config, [layer] = tiny_images.parts(shell=False, files=MODEL)
    name, hub.cut_after = hub.name_of(tiny_images.push_parts(config, [layer])), 300_000
    assert pull(name)[1].id == digest_of(config)
    assert len(layer) <= hub.sent[digest_of(layer)] < 1.2 * len(layer)


def test_a_later_try_has_what_an_earlier_one_downloaded(pull, hub, tiny_images):
    config, [layer] = tiny_images.parts(shell=False, files=MODEL)
    name = hub.name_of(tiny_images.push_parts(config, [layer]))
    hub.cut_after, hub.honours_ranges = 600_000, False
    with pytest.raises(RegistryAway):
        pull(name)
    hub.cut_after, hub.honours_ranges = None, True
    hub.sent.clear()
    hub.expire_tokens()
    assert pull(name)[1].id == digest_of(config)
    assert hub.sent[digest_of(layer)] < len(layer) / 2 and hub.pulls == [None]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ({"cdn_status": 403}, "keeps its files at 127.0.0.1, which answered with 403"),
        ({"cdn_status": 503}, "status 503"),
        ({"api_status": 502}, "status 502"),
        ({"api_status": 403}, "status 403"),
        ({"corrupts": True}, "does not match its digest"),
        ({"pulls_left": {None: 0}}, "no more pulls"),
    ],
)
def test_the_registrys_trouble_is_not_the_entrants_and_passes(pull, push, hub, trouble, words):
    name, before = push(workdir="/mine"), {key: getattr(hub, key) for key in trouble}
    vars(hub).update(trouble)
    with pytest.raises(RegistryAway, match=words):
        pull(name)
    vars(hub).update(before)
    assert pull(name)[1].workdir == "/mine"


def test_retry_after_is_read_as_seconds_or_as_a_time(pull, push, hub):
    name, hub.pulls_left = push(), {None: 0}
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    for hub.retry_after, seconds in (("3600", 3600), (later, 3600), ("soon", 0)):
        with pytest.raises(RegistryAway) as raised:
            pull(name)
        assert raised.value.retry_seconds == pytest.approx(seconds, abs=300)


def test_a_stopped_registry_is_away(pull, tmp_path):
    stopped = Registry(tmp_path).start()
    stopped.stop()
    with pytest.raises(RegistryAway, match="cannot be reached"):
        pull(f"{stopped}/team/image:1")


@pytest.mark.parametrize("change", [1, -1])
def test_a_manifest_with_a_wrong_size_is_no_outage(pull, push, registry, change):
    name = push(workdir="/mine")
    url = f"http://{registry}/v2/{references.parse(name).repository}/manifests/1"
    manifest = requests.get(url, headers={"Accept": MANIFEST}).json()
    manifest["config"]["size"] += change
    requests.put(url, json=manifest, headers={"Content-Type": MANIFEST}).raise_for_status()
    if change > 0:
        assert pull(name)[1].workdir == "/mine"
    else:
        with pytest.raises(Invalid, match="larger than its manifest says"):
            pull(name)


def test_the_first_format_of_manifests_is_no_outage(pull, push, hub, monkeypatch):
    old = Response("{}", content_type="application/vnd.docker.distribution.manifest.v1+prettyjws")
    old.headers["Docker-Content-Digest"] = digest_of(b"It leaves out the signatures.")
    monkeypatch.setattr(hub, "_passed_on", lambda _: old)
    with pytest.raises(Invalid, match="current format"):
        pull(push())


def test_an_unknown_image_is_refused(pull, hub):
    with pytest.raises(Invalid, match=r"not found.*:latest was tried"):
        pull(f"{hub}/team/unknown")


def test_an_unfit_image_is_refused_before_its_layers_are_fetched(pull, push, hub):
    with pytest.raises(Invalid, match="--platform linux/"):
        pull(push(architecture="s390x", files=MODEL))
    with pytest.raises(TooLarge, match="DIVA_MAX_IMAGE_GB"):
        pull(push(files={"zeros": bytes(11_000_000)}))
    assert sum(hub.sent.values()) < 2000


def test_the_unpacked_size_counts(pull, hub, tiny_images):
    config, [layer] = tiny_images.parts(shell=False, files={"zeros": bytes(11_000_000)})
    with pytest.raises(TooLarge):
        pull(hub.name_of(tiny_images.push_parts(config, [gzip.compress(layer, 1)])))


def test_a_private_image_needs_a_token_each_time_and_none_of_the_servers(pull, push, hub, tmp_path, monkeypatch):
    name = push(private=True, workdir="/private")
    (tmp_path / "netrc").write_text("default login {} password {}\n".format(*TEAM))
    (tmp_path / "config.json").write_text(
        json.dumps({"auths": {hub: {"auth": base64.b64encode(":".join(TEAM).encode()).decode()}}})
    )
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    digest, image = pull(name, (None, TEAM[1]))
    assert image.workdir == "/private"
    for other in (name, f"{name}@{digest}"):
        with pytest.raises(Invalid, match="give a pull token"):
            pull(other)


def test_a_failed_login_is_told_from_a_missing_image(pull, push, hub):
    with pytest.raises(Invalid, match=r"refused the pull token for the user team and for account.*--pull-user"):
        pull(push(private=True), (None, "wrong"))
    with pytest.raises(Invalid, match="refused the pull token for the user somebody"):
        pull(push(private=True), ("somebody", TEAM[1]))
    with pytest.raises(Invalid, match="not found"):
        pull(f"{hub}/team/unknown:1", (None, TEAM[1]))


def test_a_registry_may_take_a_password_in_place_of_tokens(store, pull, tiny_images, tmp_path, request):
    closed = Registry(tmp_path, htpasswd=HTPASSWD).start()
    request.addfinalizer(closed.stop)
    name = tiny_images.push(shell=False, name=f"{closed}/lab/image:1", auth=LOGIN)
    with pytest.raises(Invalid, match="refused the pull token"):
        pull(name, (None, "pull-token"))
    assert Sources(store.settings, references.parse(name), Credentials(("lab", "team"), "pull-token")).find_digest("1")


@pytest.mark.parametrize("limits_head", [False, True])
def test_the_operators_login_lifts_the_limit_and_opens_nothing(pull, push, hub, start_hub, limits_head):
    hub.pulls_left, hub.limits_head = {None: 0}, limits_head
    logins = ("{}={}:{}".format(hub, *OPERATOR),)
    pull(push(), registry_logins=logins)
    assert hub.pulls == ["operator"]
    # This mirror has the private image too.
    for mirrors in ((), (f"{hub}=http://{start_hub()}",)):
        with pytest.raises(Invalid, match="give a pull token"):
            pull(push(private=True), registry_logins=logins, registry_mirrors=mirrors)
    assert hub.pulls == ["operator"]


def test_a_wrong_login_of_the_operator_rejects_nobody(pull, push, hub):
    pull(push(), registry_logins=(f"{hub}=operator:expired",))
    assert hub.pulls == [None]


def test_a_mirror_is_used_while_it_works_and_never_sees_a_teams_token(pull, push, hub, start_hub):
    mirror = start_hub()
    settings = {"registry_mirrors": (f"{hub}={mirror}",)}
    pull(push(), **settings)
    hub.api_status = 503
    pull(push(), **settings)
    assert (hub.pulls, hub.sent, mirror.pulls) == ([], {}, [None, None])
    hub.api_status, mirror.api_status = None, 503
    pull(push(), **settings)
    mirror.requests.clear()
    pull(push(private=True), TEAM, **settings)
    assert (hub.pulls, mirror.requests) == ([None, "team"], [])


def test_a_mirror_may_keep_a_registry_below_a_path(pull, hub, tiny_images, registry):
    tiny_images.push(shell=False, name=f"{registry}/cache/team/below:1", workdir="/below")
    hub.api_status = 503
    assert pull(f"{hub}/team/below:1", registry_mirrors=(f"{hub}={registry}/cache/",))[1].workdir == "/below"
