"""A dataset's name outlives a contest, and no edit or re-score shows its next version to the wrong people."""

import pytest

from tests.fixtures.contest import Contest, add_toy_dataset
from tests.fixtures.in_process import BY_ITEM

ON_TEST = [{"name": "final", "split": "test", "ways": ["results"]}]


@pytest.fixture
def host(platform):
    return platform.user(host=True)


def add(user, competition):
    return user.post("competitions", {"manifest": competition})


def reads(user, contest, version, split="test", item="t1"):
    return user.request("GET", f"datasets/{contest.name}/{version}/splits/{split}/items/{item}/truth").ok


def pinned(contest):
    return contest.organizer.get(contest.address)["phases"][0]["tasks"][0]["dataset_version"]


@pytest.mark.parametrize("draft", [False, True])
def test_last_years_helper_does_not_get_this_years_version(platform, host, draft):
    helper = platform.user()
    contest = Contest(host, BY_ITEM, phases=ON_TEST, organizers=[helper.name])
    add_toy_dataset(host, contest.name, truth=lambda *_: "new", draft=draft)
    add(helper, contest.manifest | {"phases": [*ON_TEST, {"name": "more", "split": "test"}]})
    assert "keeps version 1" in helper.post(f"{contest.address}/rescore")["warnings"][0]
    assert (pinned(contest), reads(helper, contest, 1), reads(helper, contest, 2)) == (1, True, False)
    assert reads(platform.anonymous, contest, 2, "practice", "p1") is not draft
    assert host.post(f"{contest.address}/rescore")["warnings"] == []
    assert (pinned(contest), reads(helper, contest, 2)) == (2, True)


def test_an_organizer_who_reuses_a_hosts_names_shows_that_host_nothing(platform, host):
    contest, organizer = Contest(host, BY_ITEM, phases=ON_TEST), platform.organizer
    host.post(f"datasets/{contest.name}/splits/test/open", {"visibility": "public", "force": True})
    organizer.diva("account", "host", host.name, "--undo")
    add_toy_dataset(organizer, contest.name, truth=lambda *_: "a secret")
    add(organizer, contest.manifest | {"title": "Mine"})
    organizer.post(f"{contest.address}/rescore")
    host.post(f"datasets/{contest.name}/splits/test/open", {"visibility": "public", "force": True})
    assert host.request("DELETE", f"datasets/{contest.name}").status_code == 403
    assert [reads(host, contest, version) for version in (1, 2)] == [True, False]

    add_toy_dataset(organizer, "other")
    assert "You now own" in " ".join(add(organizer, contest.manifest | {"dataset": "other"})["warnings"])
    assert not host.get(contest.address)["organizing"]


def test_an_organizer_who_lists_itself_corrects_a_hosts_truth(platform, host):
    contest, organizer = Contest(host, BY_ITEM, phases=ON_TEST), platform.organizer
    add_toy_dataset(organizer, contest.name, truth=lambda *_: "corrected")
    add(organizer, contest.manifest | {"organizers": [organizer.name]})
    organizer.post(f"{contest.address}/rescore")
    assert (pinned(contest), host.get(contest.address)["owner"]) == (2, host.name)


def test_the_owner_of_a_name_does_not_swap_an_organizers_truth(platform, host):
    organizer = platform.organizer
    for user in (host, organizer):
        add_toy_dataset(user, "letters", truth=lambda *_, name=user.name: name)
    add(organizer, {"name": "letters", "dataset": "letters", "tasks": [BY_ITEM], "phases": ON_TEST})
    organizer.post("competitions/letters/phases/final/close")
    add_toy_dataset(host, "letters", truth=lambda *_: "swapped")
    host.post("datasets/letters/splits/test/open", {"visibility": "public", "force": True})
    organizer.post("competitions/letters/rescore")
    phase = organizer.post("competitions/letters/phases/final/extend", {"closes": platform.soon(days=1)})
    assert phase["tasks"][0]["dataset_version"] == 2


def test_a_host_passes_on_no_approval_and_gives_itself_none(platform, host):
    organizer, friend = platform.organizer, platform.user()
    add_toy_dataset(organizer, "gated", approval=True)
    host.post("datasets/gated/access")
    organizer.request("PUT", f"datasets/gated/access/{host.name}")
    phases = [{"name": "a", "split": "practice"}]
    add(host, {"name": "mine", "dataset": "gated", "tasks": [BY_ITEM], "phases": phases, "organizers": [friend.name]})
    assert [user.get("datasets/gated")["access"] for user in (host, friend)] == [True, False]

    add_toy_dataset(host, "reused", approval=True)
    host.post("datasets/reused/access")
    assert host.request("PUT", f"datasets/reused/access/{host.name}").ok
    add_toy_dataset(organizer, "reused", approval=True, truth=lambda *_: "other")
    host.post("datasets/reused/access")
    assert host.request("PUT", f"datasets/reused/access/{host.name}").status_code == 403
    assert not host.get("datasets/reused")["access"]


def test_a_host_does_not_choose_what_others_methods_are_tried_on(platform, host):
    Contest(platform.organizer, BY_ITEM)
    Contest(host, BY_ITEM, words={"practice": {"p1": "bad"}, "test": {"t1": "bad"}})
    team = platform.user()
    team.register({"name": "picky", "image": "picky", "task": BY_ITEM})
    assert platform.ran == [("picky", "ink")]
