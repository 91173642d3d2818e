from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_platform.errors import Invalid
from diva_platform.images import references


@pytest.mark.parametrize(
    ("text", "name", "version"),
    [
        ("python", "docker.io/library/python", "latest"),
        ("index.docker.io/team/ink:V1", "docker.io/team/ink", "V1"),
        ("localhost:5000/a/b/c", "localhost:5000/a/b/c", "latest"),
        (f"ghcr.io/a/b:1@sha256:{'0' * 64}", "ghcr.io/a/b", f"sha256:{'0' * 64}"),
    ],
)
def test_names_are_read_as_docker_reads_them(text, name, version):
    parsed = references.parse(text)
    assert (parsed.name, parsed.version) == (name, version)


@pytest.mark.parametrize("text", ["", "Team/Ink", "https://ghcr.io/a", "a/../b", "ghcr.io.example/a", "ghcr.io:1/a"])
def test_a_wrong_name_or_registry_is_refused(text):
    with pytest.raises(Invalid):
        references.parse_allowed(text, ["docker.io", "ghcr.io"])


@given(st.text("ab.:/@?#_-\n", max_size=12))
def test_no_name_changes_the_meaning_of_an_address(text):
    with suppress(Invalid):
        parsed = references.parse(text)
        assert not set(parsed.name + parsed.version) & set("@?#\n") and ".." not in parsed.repository
