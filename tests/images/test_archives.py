import gzip
import io
import json
import tarfile

import pytest
import zstandard

from diva_platform.errors import Invalid
from diva_platform.images import archives
from tests.fixtures.engine import TinyImages, digest_of, tar_of


@pytest.fixture
def passed_on(tmp_path):
    def run(content):
        (tmp_path / "image").write_bytes(content)
        with archives.untagged(tmp_path / "image", platform="linux/amd64", max_bytes=10**7) as pieces:
            return b"".join(pieces)

    return run


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"PK\x03\x04" * 500,
        tar_of({"bin/sh": ""}),
        tar_of({"manifest.json": "[1]"}),
        tar_of({"layer": bytes(50_000)})[:20_000],
        gzip.compress(tar_of({"layer": bytes(50_000)}))[:60],
    ],
    ids=["empty", "zip", "exported", "bad manifest", "cut", "cut gzip"],
)
def test_what_is_no_image_archive_is_refused(passed_on, content):
    with pytest.raises(Invalid, match="docker save"):
        passed_on(content)


def test_layers_saved_with_zstd_are_verified_and_passed_on(passed_on):
    layer = tar_of({"file": "content"})
    config = json.dumps({"architecture": "amd64", "rootfs": {"diff_ids": [digest_of(layer)]}})
    frames = zstandard.compress(layer[:512]) + zstandard.compress(layer[512:])
    with tarfile.open(fileobj=io.BytesIO(passed_on(TinyImages.archive_of(config, [frames])))) as archive:
        assert archive.extractfile(archive.next()).read() == frames
    for wrong in (zstandard.compress(layer[:512]), frames[:4] + b"\xff" * 50):
        with pytest.raises(Invalid):
            passed_on(TinyImages.archive_of(config, [wrong]))
    with pytest.raises(Invalid, match="zstd"):
        passed_on(zstandard.compress(TinyImages.archive_of(config, [layer])))
