"""A competition's manifest, its draft, and its deletion."""

import pytest
import sqlalchemy as sa
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from diva_platform.manifests.loading import from_json, parse, to_yaml
from diva_platform.store.models import Competition, Item, Run, Submission
from tests.fixtures.contest import add_toy_dataset

PHASES = [{"name": "practice", "split": "practice"}, {"name": "final", "split": "test", "run": "by-organizer"}]
MANIFEST = {"name": "cup", "dataset": "words", "tasks": ["shout"], "phases": PHASES}


@pytest.fixture
def host(platform):
    host = platform.user(host=True)
    add_toy_dataset(host, "words")
    return host


def save(user, query="", **fields):
    return user.request("POST", f"competitions?{query}", json={"manifest": MANIFEST | fields})


def enter(user, phase="final", **fields):
    return user.post("competitions/cup/submissions", {"task": "shout", "image": "shout", "phase": phase} | fields)


def count(platform, table):
    with platform.store.read() as session:
        return session.scalar(sa.select(sa.func.count()).select_from(table))


def test_a_draft_is_added_listed_and_published_on_the_command_line(platform, tmp_path):
    host, team = platform.user(host=True), platform.user()
    (tmp_path / "p.txt").write_text("ink")
    (tmp_path / "p_gt.txt").write_text("INK")
    source = {"split": "test", "files": {"text": "{item}.txt", "truth": "{item}_gt.txt"}}
    competition = from_json(MANIFEST | {"kind": "competition", "phases": PHASES[1:]})

    def add(**fields):
        dataset = from_json({"kind": "dataset", "name": "words", "sources": [source]} | fields)
        (tmp_path / "c.yaml").write_text(to_yaml(dataset, competition))
        return host.diva("add", "--draft", tmp_path / "c.yaml").output

    assert "diva competition publish cup" in add()
    add(public=["test"])
    host.until(enter(host, baseline=True), "scored")
    add()
    assert "cup" in host.diva("competition", "list").output
    assert team.diva_json("competition", "list") == team.diva_json("dataset", "list") == []
    # The baseline holds the version in which the test split is public.
    assert "Re-score first" in host.diva("competition", "publish", "cup", fails=True).output
    host.diva("rescore", "cup")
    host.diva("competition", "publish", "cup")
    assert team.get("datasets/words")["splits"][0]["visibility"] == "hidden"
    assert team.request("GET", "datasets/words/2").status_code == 404
    assert team.request("GET", "competitions/cup/manifest").status_code == 403


@pytest.mark.parametrize("act", ["extend", "close"])
def test_the_manifest_has_the_deadline_in_force_and_adds_back_the_same(platform, host, tmp_path, act):
    figure = {"task": "shout", "method": "no", "score": 0.5, "citation": "2017"}
    final = PHASES[1] | {"opens": platform.soon(days=1), "closes": platform.soon(days=2), "published": [figure]}
    save(host, phases=[final], description="# Über\n\n  two \n")
    host.post(f"competitions/cup/phases/final/{act}", {"closes": platform.soon(days=9)} if act == "extend" else None)
    before = host.get("competitions/cup/manifest"), host.get("competitions/cup")["phases"][0]["closes"]
    (tmp_path / "c.yaml").write_bytes(host.request("GET", "competitions/cup/manifest.yaml").content)
    assert host.diva("competition", "manifest", "cup").stdout == (tmp_path / "c.yaml").read_text()
    host.diva("competition", "delete", "cup")
    host.diva("add", tmp_path / "c.yaml")
    assert (host.get("competitions/cup/manifest"), host.get("competitions/cup")["phases"][0]["closes"]) == before


@seed(1)
@settings(max_examples=80, deadline=None)
@given(st.text(" \n\r\t#:-~'\"\\|null0.ü\x1b\x85\u2028\ufeff", max_size=12))
def test_any_text_survives_yaml(text):
    manifest = from_json(MANIFEST | {"kind": "competition", "title": text, "rules": text})
    assert parse(to_yaml(manifest, manifest).encode(), "m") == [manifest, manifest]


def test_a_stale_form_undoes_nothing(platform, host):
    phases = [PHASES[1] | {"closes": "2099-01-01T00:00:00+00:00"}]
    assert save(host, "revision=new", phases=phases).ok
    assert "already a competition" in save(host, "revision=new").text
    stale = host.get("competitions/cup/manifest")["revision"]
    host.post("competitions/cup/phases/final/extend", {"closes": "2099-02-01T00:00:00Z"})
    assert save(host, f"revision={stale}", phases=phases).status_code == 409
    # With the revision in force, the earlier deadline is meant, although the stored manifest has it already.
    current = host.get("competitions/cup/manifest")["revision"]
    assert save(host, f"revision={current}", phases=phases).json()["phases"][0]["closes"].startswith("2099-01-01")


@pytest.mark.parametrize("runs", [0, 2, None])
def test_baselines_and_their_runs_go_with_their_competition(platform, host, runs):
    colleague = platform.user()
    save(host, organizers=[colleague.name])
    enter(host, baseline=True)
    enter(colleague, "practice", baseline=True)
    platform.work(runs=runs)
    platform.user().diva("join", "cup")
    assert "used by: cup" in host.diva("dataset", "delete", "words", fails=True).output
    assert "Only the owner" in colleague.diva("competition", "delete", "cup", fails=True).output
    host.diva("competition", "delete", "cup")
    platform.work()
    assert [count(platform, table) for table in (Competition, Submission)] == [0, 0]
    assert platform.unfinished_runs() == []
    host.diva("dataset", "delete", "words")
    assert (count(platform, Item), platform.runs(Run.split_id.is_not(None))) == (0, [])
    assert host.get("storage")["used_bytes"] == 0


def test_a_teams_entry_keeps_a_competition_even_as_a_baseline(platform, host):
    save(host)
    entry = host.until(enter(platform.user(), "practice"), "scored")
    assert host.request("PATCH", entry["url"], json={"baseline": True}).ok
    assert "A team has entered" in host.request("DELETE", "competitions/cup").text
    assert "has submissions" in save(host, phases=PHASES[1:]).text


@pytest.mark.parametrize("changed", [{"split": "practice"}, {"name": "last"}])
def test_a_baseline_does_not_keep_a_phase_from_changing(platform, host, changed):
    save(host, "draft=true")
    kept, _ = (host.until(enter(host, phase, baseline=True), "scored") for phase in ("practice", "final"))
    phases = [PHASES[0], PHASES[1] | changed]
    assert not save(host, phases=[PHASES[0], PHASES[1] | {"split": "none"}]).ok
    assert count(platform, Submission) == 2
    saved = save(host, phases=phases).json()
    assert saved["warnings"] == ["The baselines for shout in the phase final were removed."]
    assert [one["tasks"][0]["split"] for one in saved["phases"]] == [one["split"] for one in phases]
    assert [one["id"] for one in host.get("competitions/cup/submissions")["submissions"]] == [kept["id"]]
    assert (count(platform, Competition), count(platform, Submission)) == (1, 1)
