from functools import partial

import pytest
from werkzeug.security import generate_password_hash

from diva_platform.accounts import passwords


@pytest.fixture(autouse=True)
def _cheap_hashes(monkeypatch):
    """A real hash is slow on purpose. The live servers keep it."""
    monkeypatch.setattr(passwords, "generate_password_hash", partial(generate_password_hash, method="scrypt:256:8:1"))
