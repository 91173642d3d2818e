import bz2
import gzip
import io
import json
import lzma
import tarfile

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from diva_platform.errors import Invalid, TooLarge
from diva_platform.images import archives
from tests.fixtures.engine import INDEX, MANIFEST, TinyImages, digest_of, link_to, tar_of

LAYER = tar_of({"file": "content"})
PACKERS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstandard.compress,
}
AMD64, ARM64 = ({"os": "linux", "architecture": name} for name in ("amd64", "arm64"))


def config_of(layers=(LAYER,), architecture="amd64", **running):
    rootfs = {"diff_ids": [digest_of(layer) for layer in layers]}
    return json.dumps({"architecture": architecture, "config": running, "rootfs": rootfs}).encode()


def saved(layers=(LAYER,), **options):
    return TinyImages.archive_of(config_of(layers, **options), layers)


class Layout(dict):
    """The files of an OCI archive."""

    def add(self, content, kind="", **more):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self[f"blobs/{digest_of(content).replace(':', '/')}"] = content
        return {"mediaType": kind, "digest": digest_of(content), "size": len(content), **more}

    def image(self, workdir, architecture="amd64", **more):
        config = self.add(config_of(architecture=architecture, WorkingDir=workdir))
        return self.add({"config": config, "layers": [self.add(gzip.compress(LAYER))]}, MANIFEST, **more)

    def archive(self, *entries, top="", **files):
        files |= self | {"oci-layout": "{}", "index.json": json.dumps({"manifests": entries})}
        return tar_of({top + name: content for name, content in files.items()})


@pytest.mark.parametrize("pack", PACKERS)
def test_an_archive_and_its_layers_may_be_compressed_in_any_way(read, pack):
    image = read(PACKERS[pack](TinyImages.archive_of(config_of(), [PACKERS[pack](LAYER)])))
    assert (image.describe().id, image.size_bytes) == (digest_of(config_of()), len(LAYER))
    with tarfile.open(fileobj=io.BytesIO(b"".join(image.archive("a:tag")))) as archive:
        passed_on = archive.extractfile(archive.next()).read()
    # The oldest engine must be able to read it.
    assert (gzip.decompress(passed_on) if pack == "gzip" else passed_on) == LAYER


@pytest.mark.parametrize("top", ["", "./", "my image/"])
def test_an_oci_archive_is_read(read, top):
    layout = Layout()
    assert read(layout.archive(layout.image("/only"), top=top)).describe().workdir == "/only"


def test_of_a_nested_index_with_attestations_the_plainest_fitting_image_is_taken(read):
    layout = Layout()
    entries = [
        layout.image("/attestation", "unknown", platform={"os": "unknown", "architecture": "unknown"}),
        layout.image("/arm", "arm64", platform=ARM64),
        layout.image("/newer", platform=AMD64 | {"variant": "v3"}),
        layout.image("/plain", platform=AMD64),
    ]
    index = layout.add({"manifests": entries}, INDEX)
    # An Arm Mac's `docker save` lists only its own architecture in Docker's way.
    own = {"Config": f"blobs/sha256/{digest_of(config_of(architecture='arm64', WorkingDir='/arm'))[7:]}", "Layers": []}
    for files in ({}, {"manifest.json": json.dumps([own])}):
        assert read(layout.archive(index, index, **files)).describe().workdir == "/plain"


@pytest.mark.parametrize("labels", [{}, {"platform": AMD64}])
def test_an_oci_archive_of_two_images_is_refused(read, labels):
    layout = Layout()
    with pytest.raises(Invalid, match="2 images"):
        read(layout.archive(layout.image("/one", **labels), layout.image("/two", **labels)))


def test_another_architecture_is_named(read):
    layout = Layout()
    entries = layout.image("/", "arm64"), layout.image("/", "arm64", platform=ARM64)
    for content in (saved(architecture="arm64"), *map(layout.archive, entries)):
        with pytest.raises(Invalid, match=r"built for linux/arm64.*--platform linux/amd64"):
            read(content)


def test_an_archive_may_be_compressed_in_pieces(read):
    for pack in (lzma.compress, gzip.compress, bz2.compress, zstandard.compress):
        assert read(pack(saved()[:3000]) + pack(saved()[3000:])).size_bytes == len(LAYER)


def test_a_window_that_needs_too_much_memory_is_named(read):
    # The header of a frame with a window of 1 GB, as `zstd --long=30` writes for a pipe.
    with pytest.raises(Invalid, match="smaller window"):
        read(b"\x28\xb5\x2f\xfd\x00\xa0" + bytes(100))


def test_a_layer_that_occurs_twice_may_be_a_link(read):
    manifest = json.dumps([{"Config": "c", "Layers": ["a/layer.tar", "b/layer.tar"]}])
    files = {"a/layer.tar": LAYER, "b/layer.tar": link_to("../a/layer.tar"), "c": config_of([LAYER] * 2)}
    assert read(tar_of(files | {"manifest.json": manifest})).size_bytes == 2 * len(LAYER)


def test_headers_have_a_limit_and_layers_do_not_count_towards_it(read, monkeypatch):
    monkeypatch.setattr(archives, "_MAX_HEADERS_BYTES", 100_000)
    assert read(saved([large := tar_of({"zeros": bytes(3_000_000)})])).size_bytes == len(large)
    with pytest.raises(Invalid, match="not an image archive"):
        read(tar_of({f"{number}{'x' * 20_000}": "" for number in range(10)}))


def test_images_share_their_layers(read, store):
    read(saved(WorkingDir="/one"))
    read(saved(WorkingDir="/two"))
    assert [entry.size for entry in store.blobs.entries()].count(len(LAYER)) == 1


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"", id="empty"),
        pytest.param(b"PK\x03\x04" * 500, id="zip"),
        pytest.param(tar_of({"bin/sh": ""}), id="exported"),
        pytest.param(tar_of({"manifest.json": "[1]"}), id="bad manifest"),
        pytest.param(tar_of({"manifest.json": '[{"Config": "gone", "Layers": []}]'}), id="no configuration"),
        pytest.param(tar_of({"layer": bytes(50_000)})[:20_000], id="cut"),
        *(pytest.param(PACKERS[kind](saved())[:60], id=f"cut {kind}") for kind in PACKERS),
        *(pytest.param(PACKERS[kind](saved())[:12] + b"\xff" * 600, id=f"garbled {kind}") for kind in PACKERS),
    ],
)
def test_what_is_no_image_archive_is_refused(read, content):
    with pytest.raises(Invalid, match="docker save"):
        read(content)


@pytest.mark.parametrize(
    ("config", "layer", "words"),
    [
        (config_of(), tar_of({}), "not the one"),
        (config_of(), gzip.compress(tar_of({})), "not the one"),
        (config_of(), gzip.compress(LAYER)[:-20], "damaged layer"),
        (config_of([gzip.compress(LAYER, mtime=0)]), lzma.compress(gzip.compress(LAYER, mtime=0)), "compressed twice"),
        (config_of([]), LAYER, "broken configuration"),
        (config_of(Entrypoint=[1]), LAYER, "broken configuration"),
        (config_of()[:-1] + b', "RootFS": {"diff_ids": []}}', LAYER, "broken configuration"),
        (config_of(Env=["*"]), LAYER, "ENV with no value"),
        (config_of(env=["SECRET"]), LAYER, "ENV with no value"),
    ],
    ids=range(9),
)
def test_an_image_that_an_engine_could_misread_is_refused(read, config, layer, words):
    with pytest.raises(Invalid, match=words):
        read(TinyImages.archive_of(config, [layer]))


@pytest.mark.parametrize("packed", ["archive", "layer"])
def test_the_unpacked_size_counts(read, packed):
    large = tar_of({"zeros": bytes(12_000_000)})
    pack_archive, pack_layer = (zstandard.compress if packed == part else bytes for part in ("archive", "layer"))
    with pytest.raises(TooLarge, match="DIVA_MAX_IMAGE_GB"):
        read(pack_archive(TinyImages.archive_of(config_of([large]), [pack_layer(large)])))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["manifest.json", "index.json", "config"]),
    st.recursive(
        st.none() | st.integers() | st.sampled_from(["config", "layer", "amd64", digest_of(LAYER)]),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(["Config", "Layers", "manifests", "digest", "rootfs", "config"]), inner)
        ),
        max_leaves=6,
    ),
)
def test_any_description_is_read_or_refused(read, name, document):
    listing = {} if name == "index.json" else {"manifest.json": '[{"Config": "config", "Layers": ["layer"]}]'}
    try:
        image = read(tar_of({"config": config_of(), "layer": LAYER} | listing | {name: json.dumps(document)}))
    except Invalid:
        return
    assert image.size_bytes == len(LAYER)
