from datetime import timedelta

import pytest

from diva_platform import accounts, clock
from diva_platform.accounts import passwords
from diva_platform.errors import Conflict, Forbidden, Invalid, TooMany, Unauthorized
from diva_platform.settings import Settings
from diva_platform.store.database import Store
from tests.fixtures.in_process import LocalUser
from tests.fixtures.server import run_diva, unique

PASSWORD = "a long pässword"


@pytest.fixture
def open_store(tmp_path):
    stores = []

    def make(**settings):
        stores.append(Store(Settings(home=tmp_path, **settings)))
        stores[-1].migrate()
        return stores[-1]

    yield make
    for store in stores:
        store.engine.dispose()


def test_a_team_signs_up_replaces_its_token_and_gets_another_for_its_password(platform):
    name = unique("newcomer")
    first = LocalUser(
        platform, name, platform.anonymous.diva("account", "signup", name, "--password", PASSWORD).stdout.strip()
    )
    second = LocalUser(platform, name, first.diva_json("account", "replace-token")["token"])

    assert first.request("GET", "me").status_code == 401
    assert second.get("me") == {"name": name, "organizer": False, "host": False}
    third = LocalUser(platform, name, first.post("tokens", {"name": name, "password": PASSWORD})["token"])
    assert third.get("me") == second.get("me")
    stored = b"".join(path.read_bytes() for path in platform.store.settings.home.glob("diva.sqlite*"))
    assert name.encode() in stored
    assert second.token.encode() not in stored and PASSWORD.encode() not in stored


def test_a_token_alone_cannot_change_a_password_but_an_organizer_can(platform):
    organizer = platform.organizer
    team = LocalUser(platform, **{key: value for key, value in _made_by(organizer).items() if key in ("name", "token")})
    address = f"accounts/{team.name}/password"

    def status(who, **body):
        return who.request("PUT", address, json=body).status_code

    assert status(team, password=PASSWORD) == 200
    assert status(team, password="another password") == 401
    assert status(team, password="another password", current_password=PASSWORD) == 200
    assert status(organizer, password="a third password") == 200
    assert platform.anonymous.post("tokens", {"name": team.name, "password": "a third password"})["name"] == team.name


def _made_by(organizer):
    return organizer.post("accounts", {"name": unique("guest")})


def test_nobody_signs_up_as_an_organizer_or_acts_as_the_bundled_account(platform):
    organizer = platform.organizer
    body = {"name": unique("climber"), "password": PASSWORD, "organizer": True}
    assert platform.anonymous.request("POST", "signup", json=body).status_code == 422
    assert organizer.request("POST", "accounts/diva/replace-token").status_code == 422
    assert organizer.request("PUT", "accounts/diva/password", json={"password": PASSWORD}).status_code == 422


@pytest.mark.parametrize(
    ("name", "password", "refusal"),
    [("taken", PASSWORD, Conflict), ("Two Words", PASSWORD, Invalid), ("new", "short", Invalid)],
)
def test_a_bad_sign_up_is_refused(open_store, name, password, refusal):
    passwords.sign_up(store := open_store(), "taken", PASSWORD)
    with pytest.raises(refusal):
        passwords.sign_up(store, name, password)


def test_sign_up_can_be_closed_and_has_a_rate(open_store, monkeypatch):
    with pytest.raises(Forbidden, match="no sign-ups"):
        passwords.sign_up(open_store(open_signup=False), "one", PASSWORD)
    monkeypatch.setattr(passwords, "MAX_SIGN_UPS_PER_HOUR", 1)
    passwords.sign_up(store := open_store(), "one", PASSWORD)
    with pytest.raises(TooMany):
        passwords.sign_up(store, "two", PASSWORD)


def test_guessing_a_password_is_stopped_for_a_while(open_store, monkeypatch):
    monkeypatch.setattr(passwords, "MAX_WRONG_PASSWORDS", 2)
    passwords.sign_up(store := open_store(), "team", PASSWORD)
    for _ in range(2):
        with pytest.raises(Unauthorized):
            passwords.log_in(store, "team", "a wrong guess", address="here")
    with pytest.raises(TooMany):
        passwords.log_in(store, "team", PASSWORD, address="here")
    later = clock.now() + timedelta(minutes=16)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert passwords.log_in(store, "team", PASSWORD, address="here").name == "team"


def test_the_operator_replaces_a_lost_token(server):
    lost = server.user(organizer=True)
    token = run_diva("user", "replace-token", lost.name, env=server.env).stdout.strip()
    assert lost.request("GET", "me").status_code == 401
    with server.store.read() as session:
        assert accounts.authenticate(session, token).organizer


def test_a_password_set_with_a_stolen_token_ends_with_it(platform):
    organizer, team = platform.organizer, platform.user()
    assert team.request("PUT", f"accounts/{team.name}/password", json={"password": PASSWORD}).ok
    organizer.post(f"accounts/{team.name}/replace-token")
    assert (
        platform.anonymous.request("POST", "tokens", json={"name": team.name, "password": PASSWORD}).status_code == 401
    )
