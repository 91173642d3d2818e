import gzip

import pytest


@pytest.mark.parametrize("pack", [bytes, lambda content: gzip.compress(content, 1)], ids=["plain", "gzipped"])
def test_tags_in_an_archive_replace_nothing(load, backend, tiny_images, pack):
    name = tiny_images.make("echo ours")
    ours = backend.find(name)
    theirs = load(pack(tiny_images.archive("echo theirs", tags=[name])))
    assert theirs.id != ours.id and backend.find(name) == ours
