"""An entry is judged by when its request began, and a batch or a release waits for it."""

import threading
from contextlib import contextmanager
from datetime import datetime

import pytest

from diva_platform.api import context
from diva_platform.catalog import pinning
from diva_platform.competitions import incoming
from diva_platform.files import programs, results
from diva_platform.store.models import IncomingEntry, Purpose, Run
from tests.fixtures.contest import Contest, add_toy_dataset, zip_of
from tests.fixtures.in_process import GARBLED, OBJECTION
from tests.fixtures.server import eventually

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}
RESULTS = {"results": ("r.zip", zip_of({f"{item}.txt": text for item, text in RIGHT.items()}))}
PROGRAM = {"program": ("p.zip", zip_of({"run.sh": "#!/bin/sh"}))}


def send(team, contest, files=RESULTS, while_sending=None, **fields):
    form = {"data": {"task": contest.task} | fields, "files": files, "while_sending": while_sending}
    return team.request("POST", f"{contest.address}/submissions", **form)


@contextmanager
def on_its_way(request):
    """Holds a request, which is given `while_sending`, within its body. Yields the list that then gets its reply."""
    is_held, go_on, replies = threading.Event(), threading.Event(), []

    def hold():
        is_held.set()
        go_on.wait()

    thread = threading.Thread(target=lambda: replies.append(request(while_sending=hold)))
    thread.start()
    try:
        assert is_held.wait(30)
        yield replies
    finally:
        go_on.set()
        thread.join()


@pytest.mark.parametrize(
    ("module", "slow_step", "entry"),
    [
        (results, "read_results", {}),
        (programs, "unpack", {"files": PROGRAM, "command": "run.sh"}),
        (pinning, "pull", {"files": None, "image": "shout", "pull_token": "secret"}),
    ],
)
def test_the_platforms_slowness_makes_no_entry_late(platform, monkeypatch, module, slow_step, entry):
    ways = ["results", "program", "image"]
    phases = [
        {"name": "final", "split": "test", "ways": ways, "closes": platform.soon(seconds=5)},
        {"name": "later", "split": "test", "ways": ways},
    ]
    contest, step = (
        Contest(platform.organizer, phases=phases, base_images={"plain": "shout"}),
        getattr(module, slow_step),
    )
    monkeypatch.setattr(module, slow_step, lambda *given, **more: platform.wait(hours=2) or step(*given, **more))

    reply = send(platform.user(), contest, **entry)

    assert (reply.status_code, reply.json().get("phase")) == (202, "final"), reply.text
    assert reply.json()["created_at"] < phases[0]["closes"]


@pytest.mark.parametrize(("seconds", "status"), [(60, 202), (70, 403)])
def test_a_body_may_end_within_the_grace(make_platform, seconds, status):
    platform = make_platform(deadline_grace_seconds=60)
    contest = platform.contest(closes=platform.soon(seconds=5))
    reply = send(platform.user(), contest, while_sending=lambda: platform.wait(seconds=seconds))
    assert reply.status_code == status
    assert reply.ok or "the grace is 60 seconds" in reply.text


def test_a_refused_attempt_is_in_the_audit_log_with_its_time(platform):
    contest, team = platform.contest(closes=platform.soon(seconds=5)), platform.user()
    platform.wait(seconds=10)
    sent_at = datetime.fromisoformat(platform.soon())
    assert send(team, contest, while_sending=lambda: platform.wait(hours=1)).status_code == 403

    [logged] = platform.organizer.get("audit", actor=team.name)["entries"]

    assert (logged["action"], logged["subject"], logged["details"]["code"]) == (
        "refuse-entry",
        contest.name,
        "forbidden",
    )
    assert abs(datetime.fromisoformat(logged["details"]["began_at"]) - sent_at).total_seconds() < 60


def test_a_batch_and_a_release_wait_for_an_entry_on_its_way(platform):
    contest = platform.contest(closes=platform.soon(seconds=5), run="by-organizer", results="on-release")
    organizer, team, release = platform.organizer, platform.user(), f"{contest.address}/phases/final/release"

    with on_its_way(lambda **hold: send(team, contest, **hold)) as replies:
        platform.wait(seconds=10)
        batch = organizer.post(f"{contest.address}/batches")
        assert (batch["status"], batch["entries_on_their_way"], batch["submissions"]) == ("running", 1, [])
        assert organizer.request("POST", release).json()["error"]["code"] == "entries-on-their-way"

    assert replies[0].status_code == 202
    assert organizer.post(release)["warnings"] == [
        "Entries that have no score yet, and will join the leaderboard when they get one: 1."
    ]
    assert [one["status"] for one in organizer.until(batch, "finished")["submissions"]] == ["scored"]


def test_an_upload_that_never_ends_holds_nothing_up_past_the_grace(make_platform):
    platform = make_platform(deadline_grace_seconds=20)
    contest = platform.contest(closes=platform.soon(seconds=5), results="on-release")
    with on_its_way(lambda **hold: send(platform.user(), contest, **hold)) as replies:
        platform.wait(seconds=30)
        assert platform.organizer.post(f"{contest.address}/phases/final/release")["released"]
    assert replies[0].status_code == 403


@pytest.mark.parametrize("act", ["release", "open the split"])
def test_an_upload_that_ends_after_the_results_or_the_truth_are_out_is_refused(platform, act):
    contest = platform.contest(closes=platform.soon(seconds=5), results="on-release")
    with on_its_way(lambda **hold: send(platform.user(), contest, **hold)) as replies:
        platform.wait(seconds=10)
        if act == "release":
            platform.organizer.post(f"{contest.address}/phases/final/release", {"force": True})
        else:
            platform.organizer.post(
                f"datasets/{contest.name}/splits/test/open", {"visibility": "public", "force": True}
            )
    assert (replies[0].status_code, "handed out" in replies[0].text) == (403, True)


def test_a_choice_cannot_wait_for_the_release(platform):
    contest, team = platform.contest(results="on-release"), platform.user()
    entry = contest.upload(team, RIGHT)
    with on_its_way(lambda **hold: team.request("PATCH", entry["url"], json={"final": True}, **hold)) as replies:
        for act in ("close", "release"):
            platform.organizer.post(f"{contest.address}/phases/final/{act}")
    assert replies[0].status_code == 403


def test_a_phase_stays_closed_once_a_later_version_of_its_dataset_has_made_the_truth_public(platform):
    contest, organizer = platform.contest(), platform.organizer
    contest.upload(platform.user(), RIGHT)
    organizer.post(f"{contest.address}/phases/final/close")
    add_toy_dataset(organizer, contest.name, public=["practice", "test"])
    reply = organizer.request("POST", f"{contest.address}/phases/final/extend", json={"closes": platform.soon(days=1)})
    assert "its truth has been handed out" in reply.text


def test_an_entry_whose_server_stopped_is_in_the_audit_log(platform):
    contest, team = platform.contest(), platform.user()
    with on_its_way(lambda **hold: send(team, contest, **hold)), platform.store.read() as session:
        row = dict(session.execute(IncomingEntry.__table__.select()).mappings().one())
    with platform.store.write() as session:
        session.add(IncomingEntry(**row))

    def logged_after(minutes):
        platform.wait(minutes=minutes)
        incoming.remove_dead(platform.store)
        entries = platform.organizer.get("audit", actor=team.name, action="refuse-entry")["entries"]
        return [one["details"]["began_at"] for one in entries]

    began_at = row["began_at"].isoformat(timespec="milliseconds")
    assert [logged_after(1), logged_after(10), logged_after(10)] == [[], [began_at], [began_at]]


def test_a_choice_that_was_sent_in_time_counts(platform):
    contest, team = platform.contest(closes=platform.soon(seconds=30)), platform.user()
    url = contest.upload(team, RIGHT)["url"]

    def choose(seconds):
        return team.request("PATCH", url, json={"final": True}, while_sending=lambda: platform.wait(seconds=seconds))

    assert choose(31).ok
    platform.organizer.post(f"{contest.address}/phases/final/extend", {"closes": platform.soon(seconds=30)})
    assert choose(120).status_code == 403


def begin_online(platform, **phase):
    contest, team = (
        platform.contest(words={"practice": {"p": "ink"}, "test": {"t1": "vellum"}}, **phase),
        platform.user(),
    )
    submission = team.post(f"{contest.address}/submissions", {"task": "shout", "online": True})

    def answer(text="VELLUM", **more):
        form = {"data": {"item": "t1"}, "files": {"answer": ("a.txt", text)}}
        return team.request("POST", f"{submission['url']}/next", **form, **more)

    return contest, answer


def test_the_last_online_answer_is_waited_for(platform, monkeypatch):
    contest, answer = begin_online(platform, closes=platform.soon(seconds=5), run="by-organizer")
    monkeypatch.setattr(platform.app.extensions[context.EXTENSION].waiting_room, "wait", lambda *_: platform.work())
    with on_its_way(answer) as replies:
        platform.wait(seconds=10)
        batch = platform.organizer.post(f"{contest.address}/batches")
    assert replies[0].json()["item"] is None
    assert [one["status"] for one in platform.organizer.until(batch, "finished")["submissions"]] == ["scored"]


@pytest.mark.parametrize(("text", "status"), [("VELLUM", 200), (GARBLED, 422)])
def test_an_online_answer_needs_no_seat_in_the_waiting_room(make_platform, text, status):
    platform = make_platform(web_threads=1)
    _, answer = begin_online(platform)
    replies = []
    (thread := threading.Thread(target=lambda: replies.append(answer(text)))).start()
    eventually(platform.unfinished_runs, 30)
    thread.join(0.2)
    platform.work()
    thread.join()
    assert replies[0].status_code == status
    assert replies[0].ok or OBJECTION in replies[0].text


def test_an_online_answer_that_is_sent_again_finds_its_check(platform, monkeypatch):
    _, answer = begin_online(platform)
    monkeypatch.setattr("diva_platform.competitions.online._CHECK_SECONDS", 0)
    assert [answer().status_code for _ in range(3)] == [503] * 3
    assert len(platform.runs(Run.purpose == Purpose.TRIAL)) == 1
    assert answer("OTHER").status_code == 503
    assert len(platform.unfinished_runs()) == 1
    platform.work()
    assert answer("OTHER").ok
