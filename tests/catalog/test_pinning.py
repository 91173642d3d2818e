import json

import pytest
import sqlalchemy as sa

from diva_platform.store.models import PinnedImage
from tests.fixtures.contest import SHOUT, TEXT, manifest
from tests.fixtures.engine import TinyImages
from tests.fixtures.server import unique


@pytest.mark.engines
def test_an_organizers_image_follows_its_tag_although_the_engine_has_an_older_copy(engine, organizer, tiny_images):
    image = tiny_images.push("exit 1")
    engine.images.pull(image)
    tiny_images.push(SHOUT, name=image)
    method = organizer.register(manifest(image, unique("moved"), command="/app/run.sh in.txt out.txt"))
    assert organizer.call(method["url"], TEXT)["status"] == "succeeded"


@pytest.mark.engines
def test_an_organizers_rebuilt_image_is_used_although_an_older_one_was_pushed(engine, organizer, tiny_images):
    engine.images.load(tiny_images.archive(SHOUT, tags=[image := tiny_images.push("exit 1")]))
    method = organizer.register(manifest(image, unique("rebuilt"), command="/app/run.sh in.txt out.txt"))
    assert organizer.call(method["url"], TEXT)["status"] == "succeeded"


def test_the_whole_archive_that_an_earlier_release_kept_still_runs(platform):
    team = platform.user()
    method = team.register(manifest("whisper", command="run in.txt out.txt"))
    config = json.dumps({"architecture": "amd64", "config": {"WorkingDir": "shout"}, "rootfs": {"diff_ids": []}})
    archive = platform.store.blobs.put_bytes("image.tar", TinyImages.archive_of(config, []))
    with platform.store.write() as session:
        session.execute(sa.update(PinnedImage).values(archive=archive, entrypoint=None, cmd=None))
    assert team.call(method["url"], TEXT)["status"] == "succeeded"
    assert [name for name, _ in platform.ran] == ["shout"]
