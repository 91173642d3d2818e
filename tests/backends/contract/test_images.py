"""How stored images reach a backend, and leave it."""

import gzip
import json
import shutil
from types import SimpleNamespace

import pytest
import zstandard

from diva_platform.errors import Invalid, PlatformFault
from diva_platform.images import archives, bundled
from tests.backends.programs import program
from tests.fixtures.engine import digest_of


def not_asked():
    pytest.fail("The image's files were asked for again.")


def output_of(backend, image_id):
    with backend.workspace("run") as workspace:
        return workspace.run(program(image_id, "/app/run.sh"), lambda: False).log


def test_a_stored_image_is_loaded_only_if_it_is_missing(backend, put, tiny_images):
    stored = put(tiny_images.archive("echo stored", tags=["diva-tests/in-an-archive:1"]))
    runnable = backend.prepare(stored.describe().id, lambda: stored)
    assert backend.prepare(stored.describe().id, not_asked) == runnable
    assert output_of(backend, runnable) == b"stored\n"
    assert backend.find("diva-tests/in-an-archive:1") is None


def test_tags_in_an_archive_replace_nothing(load, backend, tiny_images):
    ours = backend.build_bundled("evaluators", print)
    name = bundled.tag("evaluators", backend.build_bundled("libraries", print).id)
    assert load(tiny_images.archive("echo theirs", tags=[name])) != ours.id and backend.find(name) == ours


def test_one_layer_may_come_in_several_compressions(backend, load, tiny_images):
    for number, pack in enumerate([bytes, lambda layer: gzip.compress(layer, 1), zstandard.compress]):
        config, layers = tiny_images.parts(f"echo {number}")
        assert output_of(backend, load(tiny_images.archive_of(config, map(pack, layers)))) == b"%d\n" % number


def test_an_image_can_be_removed_and_loaded_again_and_again(backend, put, load, tiny_images):
    stored, other = put(tiny_images.archive("echo again")), load(tiny_images.archive("true"))
    # A backend that made the image may have known it by any id.
    for image_id in (stored.describe().id, digest_of(stored.describe().id.encode())) * 2:
        runnable = backend.prepare(image_id, lambda: stored)
        assert output_of(backend, runnable) == b"again\n"
        assert len(backend.remove_images({image_id}, dry_run=True)) == 1 and backend.find(runnable)
        assert len(backend.remove_images({image_id}, dry_run=False)) == 1 and not backend.find(runnable)
    assert backend.find(other)


def test_an_image_that_would_eat_into_the_reserve_is_not_loaded(make_backend, put, tiny_images, monkeypatch):
    stored = put(tiny_images.archive(shell=False, files={"model": bytes(2**20)}))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=101.5 * 2**20))
    with pytest.raises(PlatformFault, match="nearly full"):
        make_backend(min_free_mb=100).prepare(stored.describe().id, lambda: stored)


def test_the_only_copy_of_an_image_is_not_removed(backend, put, tiny_images):
    stored = put(tiny_images.archive("true"))
    runnable = backend.prepare(stored.describe().id, lambda: stored, only_copy=True)
    assert backend.remove_images({stored.describe().id}, dry_run=False) == [] and backend.find(runnable)


def test_a_saved_image_comes_back_the_same(load, backend, tiny_images, image_store):
    config, layers = tiny_images.parts("echo saved")
    twice = json.loads(config)
    twice["rootfs"]["diff_ids"] *= 2
    found = backend.find(load(tiny_images.archive_of(content := json.dumps(twice).encode(), layers * 2)))
    with backend.save(found.id) as file:
        stored = archives.read(image_store, file, [backend.platform()], 10**8)
    assert (stored.describe().id, stored.describe().entrypoint) == (digest_of(content), found.entrypoint)
    assert backend.remove_images({digest_of(content)}, dry_run=False)
    assert output_of(backend, backend.prepare(found.id, lambda: stored)) == b"saved\n"


@pytest.mark.parametrize("layer", [b"no tar archive" * 100, None], ids=["garbage", "cut"])
def test_an_image_that_cannot_be_unpacked_is_refused_every_time(load, tiny_images, layer):
    config, [whole] = tiny_images.parts(shell=False, files={"model": bytes(50_000)})
    layer = layer or whole[:20_000]
    broken = json.loads(config) | {"rootfs": {"type": "layers", "diff_ids": [digest_of(layer)]}}
    for _ in range(2):
        with pytest.raises(Invalid, match="damaged"):
            load(tiny_images.archive_of(json.dumps(broken).encode(), [layer]))
