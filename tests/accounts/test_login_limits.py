"""One limiter serves the site and the API, in every web process."""

import re

import pytest

from diva_platform.accounts import passwords
from diva_platform.server.app import create_app

PASSWORD = "a long password"
BY_ADDRESS, BY_ACCOUNT = "Too many log-ins from your address", "Too many wrong passwords"


def on_the_site(client, team, password):
    token = re.search(r'name="csrf_token" value="(\w+)"', client.get("/login").text)[1]
    return client.post("/login", data={"name": team.name, "password": password, "csrf_token": token})


def for_a_token(client, team, password):
    return client.post("/api/tokens", json={"name": team.name, "password": password})


def to_change_it(client, team, password):
    body = {"password": PASSWORD, "current_password": password}
    return client.put(f"/api/accounts/{team.name}/password", json=body, auth=(team.name, team.token))


ROUTES = [on_the_site, for_a_token, to_change_it]


@pytest.fixture
def team(platform):
    user = platform.user()
    assert user.request("PUT", f"accounts/{user.name}/password", json={"password": PASSWORD}).ok
    return user


@pytest.fixture
def client_at(platform):
    """Makes a client of a second application, which shares only the database with `platform`."""
    other = create_app(platform.store.settings)

    def make(address, app=other):
        client = app.test_client()
        client.environ_base["REMOTE_ADDR"] = address
        return client

    yield make
    other.extensions["diva"].store.engine.dispose()


@pytest.mark.parametrize(
    ("limit", "message", "minutes", "elsewhere"),
    [("MAX_FAILURES_PER_MINUTE", BY_ADDRESS, 1, False), ("MAX_WRONG_PASSWORDS", BY_ACCOUNT, 15, True)],
)
def test_failures_on_all_routes_add_up(platform, team, client_at, monkeypatch, limit, message, minutes, elsewhere):
    monkeypatch.setattr(passwords, limit, len(ROUTES))
    guesser = client_at("192.0.2.1", platform.app)
    assert [route(guesser, team, "a guess").status_code for route in ROUTES] == [422, 401, 401]

    for route in ROUTES:
        refused = route(client_at("192.0.2.1"), team, PASSWORD)
        assert refused.status_code == 429 and message in refused.text
    assert (for_a_token(client_at("192.0.2.2"), team, PASSWORD).status_code == 429) == elsewhere
    assert on_the_site(client_at("192.0.2.2"), team, team.token).status_code == 303
    platform.wait(minutes=minutes)
    assert for_a_token(client_at("192.0.2.1"), team, PASSWORD).status_code == 201


def test_guesses_at_accounts_without_a_password_count_for_the_address(platform, client_at):
    team, guesser = platform.user(), client_at("192.0.2.1")
    statuses = [for_a_token(guesser, team, "a guess").status_code for _ in range(21)]
    assert statuses == [401] * 20 + [429]
    assert on_the_site(guesser, team, team.token).status_code == 429
