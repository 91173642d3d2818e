"""A POST with an Idempotency-Key acts once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from diva_platform import accounts
from diva_platform.accounts import idempotency as keys
from diva_platform.api import idempotency
from diva_platform.store.models import IdempotencyKey
from tests.fixtures.contest import Contest, zip_of

KEY = {"Idempotency-Key": "f3a1 once"}
ANSWERS = zip_of({"t1.txt": "VELLUM", "t2.txt": "GLOSS", "t3.txt": "RUBRIC"})


def submit(contest, team, content=ANSWERS, headers=KEY, **options):
    form = {"data": {"task": contest.task}, "files": {"results": ("results.zip", content)}}
    return team.request("POST", f"{contest.address}/submissions", headers=headers, **form, **options)


def post_news(contest, key="k", title="Soon"):
    body, headers = {"title": title, "text": "Data follow."}, {"Idempotency-Key": key}
    return contest.organizer.request("POST", f"{contest.address}/news", json=body, headers=headers)


def total(contest, what):
    return contest.organizer.get(f"{contest.address}/{what}")["total"]


def rows(platform):
    with platform.store.read() as session:
        return session.scalars(sa.select(IdempotencyKey)).all()


def test_a_repeat_gets_the_first_reply_even_when_the_quota_is_spent(platform):
    contest, team = platform.contest(per_team=1), platform.user()
    first, second = submit(contest, team), submit(contest, team)

    assert (second.status_code, second.json()) == (202, first.json())
    assert second.headers["Location"] == first.headers["Location"]
    assert second.headers["Idempotent-Replayed"] == "true" and "Idempotent-Replayed" not in first.headers
    assert total(contest, "submissions") == 1
    assert submit(contest, team, headers={"Idempotency-Key": "another"}).status_code == 429


def test_a_key_belongs_to_one_account_and_one_request(platform):
    contest, team = platform.contest(), platform.user()
    assert submit(contest, team).json()["id"] != submit(contest, platform.user()).json()["id"]

    for other in (submit(contest, team, ANSWERS[:-1] + b"!"), submit(platform.contest(), team)):
        assert other.status_code == 409 and "different request" in other.text
    assert [post_news(contest, title=title).status_code for title in ("Soon", "Later")] == [201, 409]
    assert (total(contest, "submissions"), total(contest, "news")) == (2, 1)


def test_a_token_in_the_address_counts_only_where_its_route_takes_one(platform):
    contest, team, anyone = platform.contest(), platform.user(), platform.anonymous
    assert len({submit(contest, anyone, params={"api_key": team.token}).json()["id"] for _ in range(2)}) == 1
    address = f"{contest.address}/phases/final/close?api_key={platform.organizer.token}"
    assert anyone.request("POST", address, headers=KEY).status_code == 401


def test_a_repeat_may_be_as_large_as_its_route_allows(make_platform):
    platform = make_platform(max_upload_mb=0.01)
    contest, team = platform.contest(ways=["archive"]), platform.user()
    form = {"data": {"task": contest.task}, "files": {"archive": ("image.tar", bytes(50_000))}}
    replies = [team.request("POST", f"{contest.address}/submissions", headers=KEY, **form) for _ in range(2)]
    assert [reply.status_code for reply in replies] == [202, 202]


def test_a_refusal_is_not_remembered_and_no_key_writes_nothing(platform):
    contest, team = platform.contest(), platform.user()
    assert submit(contest, team, b"not a ZIP").status_code == 422
    assert submit(contest, team, headers={}).ok
    assert submit(contest, team, headers={"Idempotency-Key": "k" * 256}).status_code == 422
    assert rows(platform) == []
    assert submit(contest, team).status_code == 202


def test_a_repeat_does_not_act_while_the_first_is_under_way(platform, monkeypatch):
    contest, team, early = platform.contest(), platform.user(), []
    monkeypatch.setattr(idempotency, "WAIT_SECONDS", 0)
    monkeypatch.setattr(keys, "_RENEWAL_SECONDS", 0.01)

    def repeat_much_later():
        seen = rows(platform)[0].seen_at
        platform.wait(minutes=10)
        for _ in range(3000):
            if rows(platform)[0].seen_at > seen + keys.SILENCE:
                break
            time.sleep(0.01)
        early.append(submit(contest, team))

    assert submit(contest, team, while_sending=repeat_much_later).ok
    assert early[0].json()["error"]["code"] == "in-progress"
    assert total(contest, "submissions") == 1


def test_a_request_that_died_gives_its_key_up(platform, monkeypatch):
    contest = platform.contest()
    monkeypatch.setattr(idempotency, "WAIT_SECONDS", 0)
    with platform.store.read() as session:
        account = accounts.get(session, platform.organizer.name)
    keys.claim(platform.store, account.id, "k")

    assert post_news(contest).status_code == 409
    platform.wait(seconds=keys.SILENCE.seconds)
    assert post_news(contest).status_code == 201


def test_keys_are_limited_in_number_age_and_size(platform, monkeypatch):
    contest = platform.contest()
    monkeypatch.setattr(keys, "MAX_PER_ACCOUNT", 2)
    replayed = ["Idempotent-Replayed" in post_news(contest, key).headers for key in "abacba"]
    assert replayed == [False, False, True, False, True, False]

    keys.expire(platform.store)
    assert len(rows(platform)) == 2
    platform.wait(hours=24)
    assert "Idempotent-Replayed" not in post_news(contest, "a").headers
    keys.expire(platform.store)
    assert len(rows(platform)) == 1

    monkeypatch.setattr(idempotency, "MAX_REPLY_BYTES", 10)
    before = total(contest, "news")
    assert post_news(contest, "large").ok and "has been done" in post_news(contest, "large").text
    assert total(contest, "news") == before + 1


@pytest.mark.parametrize("address", ["accounts", "accounts/organizer/replace-token"])
def test_a_reply_with_a_token_is_not_kept(platform, address):
    assert platform.organizer.request("POST", address, json={"name": "guest"}, headers=KEY).json()["token"]
    assert rows(platform) == []


def test_every_post_declares_the_header_unless_it_gives_a_token(platform):
    document = platform.app.extensions["diva"].fixed_routes()
    schemas = document["components"]["schemas"]
    secret = [f"/{name}'" for name, schema in schemas.items() if "token" in schema.get("properties", ())]
    for path, operations in document["paths"].items():
        if post := operations.get("post"):
            gives_token = any(name in str(post["responses"]) for name in secret)
            declared = [one for one in post["parameters"] if one["name"] == idempotency.HEADER]
            assert len(declared) == (not gives_token), path


def test_requests_at_once_make_one_entry(organizer, team, toy_task):
    contest = Contest(organizer, toy_task, phases=[{"name": "final", "split": "test", "ways": ["results"]}])
    together = threading.Barrier(8)

    def send(_):
        together.wait()
        return submit(contest, team)

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(send, range(8)))
    assert [reply.status_code for reply in replies] == [202] * 8
    assert len({reply.json()["id"] for reply in replies}) == total(contest, "submissions") == 1
