"""Teams and organizers act in any order, and the rules hold after every act."""

from collections import Counter
from datetime import timedelta

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    initialize,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from diva_platform.store import models
from diva_platform.store.models import Purpose, Run, Submission, SubmissionStatus
from diva_platform.worker import jobs
from tests.fixtures.contest import zip_of
from tests.fixtures.in_process import GARBLED, METHODS

pytestmark = pytest.mark.slow

TEAMS = st.sampled_from([0, 1])
BROKEN = ("crash", "garble")
ANSWERS = {
    "right": ["VELLUM", "GLOSS", "RUBRIC"],
    "poor": ["a", "b", "RUBRIC"],
    "malformed": ["a", "b", GARBLED],
    "short": ["a"],
}
OUT = (SubmissionStatus.REJECTED, SubmissionStatus.WITHDRAWN, SubmissionStatus.DISQUALIFIED)
# The audit log alone records a refusal.
UNCHANGED = [table for table in models.Base.metadata.sorted_tables if table.name in (
    "batches", "competitions", "leaderboards", "method_versions", "methods", "phases", "registrations", "scores",
    "splits", "submissions", "teams",
)]  # fmt: skip


class Acts(RuleBasedStateMachine):
    platform = None
    entries, batches = Bundle("entries"), Bundle("batches")

    @initialize(
        target=entries,
        run=st.sampled_from(["on-submit", "by-organizer"]),
        results=st.sampled_from(["at-once", "on-release"]),
        quota=st.sampled_from([{"per_team": 2}, {"per_day": 1}, {"per_team": 3, "per_day": 2}]),
        hours=st.sampled_from([30, 1000]),
    )
    def set_up(self, run, results, quota, hours):
        platform = self.platform
        self.rules = {
            "run": run,
            "results": results,
            "finals_per_team": 1,
            "closes": platform.soon(hours=hours),
        } | quota
        self.contest, self.organizer = platform.contest(**self.rules), platform.organizer
        self.teams, self.suspended = [platform.user(), platform.user()], set()
        self.is_over, self.retries, self.wishes = False, 0, {}
        # Most acts need an entry, and a short sequence would otherwise be half over before it has one.
        first = self.submit_an_image(0, "stumble", "private", False), self.submit_results(1, "poor", False)
        platform.work(runs=3)
        return multiple(*first)

    def teardown(self):
        """Whatever happened, it comes to rest, one more batch leaves nothing owed, and its end is final."""
        if not hasattr(self, "contest"):
            return
        self.platform.work()
        assert self.platform.unfinished_runs() == []
        assert "running" not in {
            one["status"] for one in self.organizer.get(f"{self.contest.address}/batches")["batches"]
        }
        assert {one["status"] for one in self.contest.batch()["submissions"]} <= {"scored"}
        for act in ("close", "release", "add again", "extend"):
            self.move_on(act)
            self.the_rules_hold()

    def act(self, who, method, address, **options):
        before = self._tables()
        reply = who.request(method, address if "://" in address else f"{self.contest.address}/{address}", **options)
        assert reply.status_code < 500, reply.text
        assert reply.ok or self._tables() == before, "A refusal changed something."
        return reply

    def enter(self, team, slow, wish=None, **options):
        is_punctual = self._phase()["open"]
        delay = (lambda: self.platform.wait(minutes=10)) if slow else None
        reply = self.act(self.teams[team], "POST", "submissions", while_sending=delay, **options)
        if not is_punctual or team in self.suspended:
            assert reply.status_code == 403
        else:
            assert reply.status_code in (202, 429), reply.text
        if reply.ok:
            self.wishes[reply.json()["id"]] = wish
        return (team, reply.json()["url"]) if reply.ok else multiple()

    @rule(
        target=entries,
        team=TEAMS,
        image=st.sampled_from(list(METHODS)),
        publish=st.sampled_from(["private", "closed-source"]),
        slow=st.booleans(),
    )
    def submit_an_image(self, team, image, publish, slow):
        return self.enter(
            team, slow, publish, json={"task": "shout", "image": image, "name": "net", "publish": publish}
        )

    @rule(target=entries, team=TEAMS, answers=st.sampled_from(list(ANSWERS)), slow=st.booleans())
    def submit_results(self, team, answers, slow):
        files = {
            "results": ("r.zip", zip_of({f"t{number}.txt": text for number, text in enumerate(ANSWERS[answers], 1)}))
        }
        return self.enter(team, slow, data={"task": "shout"}, files=files)

    @rule(runs=st.sampled_from([0, 1, 2, 4, None, None]))
    def work(self, runs):
        self.platform.work(runs=runs)

    @rule(is_noticed=st.booleans())
    def the_platform_fails(self, is_noticed):
        """Teams that notice it use the places that they get back."""
        self.launch(retry=False)
        self.platform.work(runs=2)
        if self.platform.lose_a_run():
            self.platform.work(runs=0)
        for team in (0, 1, 0, 1) * is_noticed:
            self.submit_results(team, "right", False)

    @rule(hours=st.sampled_from([13, 29.9]))
    def time_passes(self, hours):
        self.platform.wait(hours=hours)

    @rule(entry=entries, final=st.booleans())
    def choose(self, entry, final):
        self.act(self.teams[entry[0]], "PATCH", entry[1], json={"final": final})

    @rule(entry=entries)
    def withdraw(self, entry):
        self.act(self.teams[entry[0]], "POST", f"{entry[1]}/withdraw")

    @rule(entry=entries, act=st.sampled_from(["disqualify", "reinstate"]))
    def judge(self, entry, act):
        self.act(self.organizer, "POST", f"{entry[1]}/{act}", json={"reason": "So."})

    @rule(entry=entries, is_chosen=st.booleans())
    def disqualify_and_undo(self, entry, is_chosen):
        def state():
            now = self.organizer.get(entry[1])
            return self.contest.entries(), [now[key] for key in ("status", "final", "error")]

        if is_chosen:
            self.choose(entry, final=True)
        before = state()
        if self.act(self.organizer, "POST", f"{entry[1]}/disqualify", json={"reason": "So."}).ok:
            self.organizer.post(f"{entry[1]}/reinstate")
            assert state() == before

    @rule(target=batches, retry=st.booleans())
    def launch(self, retry):
        self.retries += retry
        return self.organizer.post(f"{self.contest.address}/batches", {"retry_failed_items": retry})["url"]

    @rule(batch=batches)
    def cancel(self, batch):
        others = [
            one for one in self.organizer.get(f"{self.contest.address}/batches")["batches"] if one["url"] != batch
        ]
        self.organizer.post(f"{batch}/cancel")
        assert [self.organizer.get(one["url"])["status"] for one in others] == [one["status"] for one in others]

    @rule(act=st.sampled_from(["close", "release", "extend", "add again", "open the split"]))
    def move_on(self, act):
        later, before = self.platform.soon(hours=2000), self._phase()
        if act == "add again":
            manifest = self.contest.manifest | {"phases": [self.contest.manifest["phases"][0] | {"closes": later}]}
            self.act(self.organizer, "POST", "http://localhost/api/competitions", json={"manifest": manifest})
        elif act == "open the split":
            address = f"http://localhost/api/datasets/{self.contest.name}/splits/test/open"
            if self.act(self.organizer, "POST", address, json={"visibility": "public"}).ok:
                assert before["released"] and not before["open"]
                self.is_over = True
        else:
            self.act(self.organizer, "POST", f"phases/final/{act}", json={"closes": later} if act == "extend" else {})

    @rule(team=TEAMS)
    def suspend_or_reinstate(self, team):
        self.organizer.post(f"accounts/{self.teams[team].name}/{'reinstate' if team in self.suspended else 'suspend'}")
        self.suspended ^= {team}

    @invariant()
    def the_rules_hold(self):
        phase = self._phase()
        assert not (self.is_over and phase["open"]), "A phase that was over has reopened."
        self.is_over |= self.rules["results"] == "on-release" and phase["released"] and not phase["open"]
        ranked = Counter(one["team"] for one in self.contest.entries() if one["rank"])
        assert max(ranked.values(), default=0) <= 1
        with self.platform.store.read() as session:
            for number, team in enumerate(self.teams):
                own = session.scalars(sa.select(Submission).where(Submission.account.has(name=team.name))).all()
                runs = session.scalars(sa.select(Run).where(Run.account.has(name=team.name))).all()
                self._check_quota(own)
                self._check_runs(own, runs, is_suspended=number in self.suspended)
                self._check_method(team, own)

    def _check_quota(self, own):
        counted = [one for one in own if one.uses_quota or one.current_scoring]
        assert not any(one.status is SubmissionStatus.REJECTED for one in counted)
        assert len(counted) <= self.rules.get("per_team", len(counted))
        for first in counted:
            day = [one for one in counted if timedelta() <= one.created_at - first.created_at < timedelta(days=1)]
            assert len(day) <= self.rules.get("per_day", len(day))
        assert sum(one.final and one.status not in OUT for one in own) <= 1

    def _check_runs(self, own, runs, *, is_suspended):
        unfinished = {run.waiter for run in runs if not run.finished}
        assert not (is_suspended and unfinished)
        for submission in own:
            waiters = {
                jobs.PrepareSubmission(submission.id),
                *(jobs.AdvanceScoring(one.id) for one in submission.scorings),
            }
            is_busy = submission.status in (SubmissionStatus.PREPARING, SubmissionStatus.RUNNING)
            assert is_busy or not waiters & unfinished, "An entry that is at rest still has runs."
            crashes = [run for run in runs if run.waiter in waiters and run.error_code == "exit-status"]
            assert sum(run.purpose is Purpose.ITEM for run in crashes) <= 1 + self.retries

    def _check_method(self, team, own):
        """It has only versions that work, and is published as an accepted entry wished."""
        seen = self.organizer.request("GET", f"methods/{team.name}/net")
        accepted = [
            one for one in own if one.version and one.version.number and one.status is not SubmissionStatus.REJECTED
        ]
        if seen.ok:
            assert seen.json()["image"] not in BROKEN
            assert seen.json()["publish"] in {self.wishes[one.id] for one in accepted}

    def _phase(self):
        return self.organizer.get(self.contest.address)["phases"][0]

    def _tables(self):
        with self.platform.store.engine.connect() as connection:
            return [connection.execute(table.select()).all() for table in UNCHANGED]


@pytest.mark.parametrize("examples", [3, pytest.param(20, marks=pytest.mark.long)])
def test_the_rules_hold_in_any_sequence_of_acts(platform, examples):
    machine = type("Acts", (Acts,), {"platform": platform})
    quick = settings(max_examples=examples, stateful_step_count=30, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(machine, settings=quick)
