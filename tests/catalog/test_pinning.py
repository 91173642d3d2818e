from tests.fixtures.contest import SHOUT, TEXT, manifest
from tests.fixtures.server import unique


def test_an_organizers_image_follows_its_tag_although_the_engine_has_an_older_copy(engine, organizer, tiny_images):
    image = tiny_images.push("exit 1")
    engine.images.pull(image)
    tiny_images.push(SHOUT, name=image)
    method = organizer.register(manifest(image, unique("moved"), command="/app/run.sh in.txt out.txt"))
    assert organizer.call(method["url"], TEXT)["status"] == "succeeded"
