"""The hints and controls for entering agree with what the server does."""

import re

import pytest
from lxml import html

from tests.fixtures.contest import Contest

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


def page_of(user, address):
    """`address` is one of the API."""
    url = address.replace("/api/", "/") if "://" in address else f"{user.server.url}/{address}"
    reply = user.request("GET", url)
    assert reply.status_code == 200
    return html.fromstring(reply.text).xpath("//main")[0]


def text_of(element):
    return " ".join(element.text_content().split())


def buttons(page):
    return {text_of(button) for button in page.xpath("//form//button[not(ancestor::header)]")}


def assert_links_work(user, page):
    for link in page.xpath(".//a/@href[starts-with(., '/')]"):
        assert user.request("GET", user.server.url + link).status_code == 200, link


def test_the_list_tells_versions_apart_and_marks_the_one_that_counts(platform):
    contest, team = platform.contest(finals_per_team=1), platform.user()
    best, latest = (contest.submit(team, image, name="net") for image in ("shout", "whisper"))
    page = page_of(team, f"{contest.address}/submissions")
    new, old = (text_of(row) for row in page.xpath(".//*[@id='entries']/following::tbody/tr"))
    assert "/net v2" in new and "scored counts" in new and latest["id"][:6] in new
    assert "/net v1" in old and "does not count" in old
    rule = "its latest, which need not be its best"
    assert rule in text_of(page.get_element_by_id("entry")) and "the earlier ones too" in text_of(page)
    own = text_of(page_of(team, best["url"]))
    assert rule in own and "does not count" in own and "/net v1" in own
    assert "does not count" not in text_of(page_of(platform.anonymous, best["url"]))


def test_the_list_has_the_score_of_each_group_that_is_ranked_apart(platform):
    contest = platform.contest(platform.add_task("apart", rank={"metric": "accuracy", "per": "group"}))
    contest.upload(team := platform.user(), RIGHT | {"t2": "?"})
    [row] = page_of(team, f"{contest.address}/submissions").xpath(".//*[@id='entries']/following::tbody/tr")
    assert "even 0.0000" in text_of(row) and "odd 1.0000" in text_of(row)


def test_an_empty_board_says_what_it_waits_for(platform):
    def says(**phase):
        contest = platform.contest(**phase)
        return text_of(page_of(platform.anonymous, f"{contest.address}/leaderboards/shout"))

    assert "This phase opens on" in says(opens=platform.soon(days=1), results="on-release")
    assert "withheld" in says(results="on-release")
    assert "when an organizer launches a batch" in says(run="by-organizer")


def test_asking_for_a_hidden_split_does_not_call_the_whole_dataset_hidden(platform):
    text = text_of(page_of(platform.anonymous, f"datasets/{platform.contest().name}?split=test"))
    assert "p1" in text and "t1" not in text.split() and "is hidden" not in text


def test_only_allowed_actions_are_offered(platform):
    contest, team = platform.contest(finals_per_team=1, closes=platform.soon(hours=1)), platform.user()
    first, second = contest.upload(team, RIGHT), contest.upload(team, RIGHT)
    assert {"Choose as final", "Withdraw"} <= buttons(page_of(team, second["url"]))
    team.request("PATCH", first["url"], json={"final": True})
    page = page_of(team, second["url"])
    assert "Choose as final" not in buttons(page) and "Take back another choice first" in text_of(page)

    platform.wait(hours=2)
    page = page_of(team, first["url"])
    assert buttons(page) == {"Save the description"} and "final has closed" in text_of(page)
    assert "Closed" in text_of(page_of(team, f"{contest.address}/submissions").get_element_by_id("quota"))
    assert {"Unmark as final", "Withdraw", "Disqualify"} <= buttons(page_of(platform.organizer, first["url"]))

    assert team.request("PATCH", first["url"], json={"description": " See our paper. "}).ok
    assert "See our paper." in text_of(page_of(platform.anonymous, first["url"]))
    assert "describe-submission" in platform.organizer.request("GET", "audit").text


def test_the_form_says_beforehand_what_would_be_refused(platform):
    contest, team = platform.contest(per_team=1), platform.user()
    contest.upload(team, RIGHT)
    [board] = page_of(team, f"{contest.address}/submissions").xpath(".//*[@data-ways]")
    assert board.get("data-ways") == "" and "has used its quota" in text_of(board)


def test_a_team_that_joined_for_another_task_is_given_a_line_that_works(platform):
    contest, team = Contest(platform.organizer, tasks=["shout", "by-item"]), platform.user()
    team.diva("join", contest.name, "--task", "by-item")
    refusal = team.request("POST", f"{contest.address}/submissions", json={"task": "shout", "image": "shout"})
    team.diva(*refusal.json()["error"]["message"].split("'")[1].split()[1:])
    assert contest.submit(team, "shout")["status"] == "scored"


def test_an_uninvited_account_is_not_told_to_join(platform):
    contest, team = Contest(platform.organizer, signup="by-invitation"), platform.user()
    page = page_of(team, f"{contest.address}/submissions")
    assert "Ask an organizer to invite" in text_of(page) and "Join" not in text_of(page)
    refusal = team.request("POST", f"{contest.address}/submissions", json={"task": "shout", "image": "shout"})
    assert "Ask an organizer to invite" in refusal.text
    platform.organizer.post(f"{contest.address}/teams/{team.name}/invite")
    assert "Join" in buttons(page_of(team, f"{contest.address}/submissions"))


@pytest.mark.parametrize(
    ("typed", "listed"),
    [
        ("My Layout Net", "my-layout-net"),
        (" Größe (v2) ", "grosse-v2"),
        ("a--b", "a--b"),
        (" ", "shout"),
        ("Net β", "net-beta"),
        ("UNet++", "unet-plus-plus"),
        ("Søren Łæk", "soren-laek"),
        ("Δίκτυο 2", None),
        ("北京 Net", None),
    ],
)
def test_names_are_taken_as_people_type_them(platform, typed, listed):
    contest, team = platform.contest(), platform.user()
    body = {"task": "shout ", "phase": " final", "image": " shout \n", "name": typed}
    reply = team.request("POST", f"{contest.address}/submissions", json=body)
    if listed:
        assert team.until(reply.json(), "scored")["method"] == f"{team.name}/{listed}"
    else:
        assert reply.status_code == 422 and "a to z" in reply.text


def test_refused_results_on_a_hidden_split_are_counted(platform):
    contest, team = platform.contest(), platform.user()
    refused = contest.upload(team, {"t1": "#?!", "stray": "A"})
    assert refused["error"]["message"].endswith(
        "2 items have no result. 1 file or row matches no item. 1 problem was found in what the files hold."
    )
    text = text_of(page_of(team, refused["url"]))
    assert (
        "2 items have no result" in text and "One .txt file for each item" in text and not re.search(r"\bt\d\b", text)
    )


def test_the_counts_do_not_measure_a_hidden_group(platform):
    contest = platform.contest(platform.add_task("apart", rank={"metric": "accuracy", "per": "group"}))
    assert contest.upload(platform.user(), {"t1": "A"})["error"]["message"].endswith("Some items have no result.")


def test_a_rejected_entry_links_to_the_terms_and_to_nothing_that_is_gone(platform):
    contest, team = platform.contest(dataset={"terms": "Cite."}), platform.user()
    accepted, rejected = (contest.submit(team, image, name="net") for image in ("shout", "crash"))
    team.request("DELETE", f"methods/{team.name}/net/1")
    page = page_of(team, rejected["url"])
    assert page.xpath(".//*[@role='alert']/a/@href") == [f"/datasets/{contest.name}"] and "diva " not in text_of(page)
    team.post(f"datasets/{contest.name}/access")
    assert "It crashed." in text_of(page_of(team, rejected["url"]))
    for user in (team, platform.organizer):
        for address in (accepted["url"], rejected["url"], team.get(rejected["url"])["trial"]["url"]):
            assert_links_work(user, page_of(user, address))
