import pytest

from diva_platform.images import archives
from diva_platform.settings import Settings
from diva_platform.store.database import Store


@pytest.fixture
def store(tmp_path):
    return Store(Settings(home=tmp_path / "home", min_free_mb=0, max_image_gb=10**7 / 2**30))


@pytest.fixture
def read(store, tmp_path):
    def run(content):
        (tmp_path / "image").write_bytes(content)
        with (tmp_path / "image").open("rb") as file:
            return archives.read(store, file, ["linux/amd64"], store.settings.max_image_bytes)

    return run
