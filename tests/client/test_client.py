import pytest

from diva_platform.client import ApiError, Client, RunError
from tests.fixtures.contest import SHOUT, manifest


@pytest.fixture(scope="module")
def owner(server):
    return server.user()


@pytest.fixture(scope="module")
def published(owner, tiny_images):
    image = tiny_images.push(f'echo a secret log; grep -q bad "$1" && exit 1; {SHOUT}')
    return owner.register(manifest(image, publish="closed-source", description="Capitalizes incunabula."))


@pytest.fixture(scope="module")
def echo(owner, tiny_images):
    inputs = {
        "text": "in.txt",
        "note": {"type": "text", "default": ""},
        "size": {"type": "integer", "default": 5, "min": 3, "max": 9},
    }
    image = tiny_images.push('printf "%s\\n" "${1##*/}" "$3" "$4" > "$2"')
    command = "/app/run.sh in.txt out.txt {note} {size}"
    return owner.register(manifest(image, "echo", inputs=inputs, command=command, publish="closed-source"))


def test_the_client_chains_outputs_without_a_round_trip(published, echo, team, server, tmp_path):
    (tmp_path / "page.txt").write_text("bad ink")
    with Client(server.url, team.token) as client:
        with pytest.raises(RunError, match="exit-status"):
            client.method(published["full_name"])(text=tmp_path / "page.txt")
        listed = client.method(echo["full_name"])(text=tmp_path / "page.txt", size=7).outputs["answer"]
        assert client.method(published["full_name"])(text=listed).outputs["answer"].read() == b"PAGE.TXT\n\n7\n"
    with Client(server.url, server.user().token) as stranger, pytest.raises(ApiError, match="no run"):
        stranger.method(published["full_name"])(text=listed)
