import logging

import pytest

from diva_platform.errors import Invalid
from diva_platform.images.model import Credentials
from diva_platform.images.sources import login_for
from diva_platform.operations.logs import JsonLines
from diva_platform.settings import Settings


def test_a_login_is_found_by_any_name_of_its_registry_and_never_shown():
    settings = Settings.from_environment({"DIVA_REGISTRY_LOGINS": "index.docker.io=me:a:secret=x, quay.io=lab+bot:b"})
    assert login_for(settings, "docker.io") == Credentials(("me",), "a:secret=x")
    assert login_for(settings, "ghcr.io") is None
    assert "a:secret" not in repr(settings) + JsonLines(settings).format(logging.makeLogRecord({"msg": "a:secret=x"}))


@pytest.mark.parametrize(
    ("name", "value"),
    [("LOGINS", "me:secret"), ("LOGINS", "docker.io=secret"), ("MIRRORS", "docker.io=https://me:secret@mirror")],
)
def test_a_malformed_setting_is_refused_without_being_quoted(name, value):
    with pytest.raises(Invalid, match=r"docker\.io=") as raised:
        Settings.from_environment({f"DIVA_REGISTRY_{name}": value})
    assert "secret" not in str(raised.value)
