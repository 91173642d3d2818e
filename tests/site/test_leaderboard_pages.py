"""What the pages of rankings and dates say, without a browser."""

from urllib.parse import urljoin

import pytest
from lxml import html

from diva_platform.site.rendering import PER_PAGE
from diva_platform.store import signals
from diva_platform.store.models import Submission
from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.scored import plant


class Page:
    def __init__(self, user, path):
        self.user, self.url = user, urljoin("http://localhost/", path)
        reply = user.request("GET", self.url)
        assert reply.status_code == 200, reply.text
        self.root = html.fromstring(reply.text)
        self.text = self.texts("//main")[0]

    def texts(self, path):
        return [" ".join(one.text_content().split()) for one in self.root.xpath(path)]

    def follow(self, words, number=0):
        link = self.root.xpath("//main//a[normalize-space() = $words]/@href", words=words)[number]
        return Page(self.user, urljoin(self.url, link).partition("#")[0])

    @property
    def names(self):
        return self.texts("//tbody/tr/th/a")


def board_of(user, contest, query=""):
    return Page(user, f"{contest.address}/leaderboards/{contest.task}{query}")


def test_a_header_sorts_all_pages_and_the_columns_are_those_of_the_whole_board(platform):
    contest = platform.contest(BY_ITEM, split="practice")
    for number in range(PER_PAGE):
        plant(platform.store, contest.name, "final", "ink", [0.6 + number / 1000], name=f"m{number}")
    plant(platform.store, contest.name, "final", "quill", [1, 0], name="last")

    first = board_of(platform.anonymous, contest)
    assert "last" not in first.names and "even" in first.texts("//thead//a")
    by_group = first.follow("Next →").follow("odd")
    assert by_group.names[:2] == ["last", "m99"] and by_group.follow("Next →").names == ["m0"]
    assert by_group.texts("//th[@aria-sort = 'descending']/a") == ["odd"]
    assert by_group.follow("odd").names[0] == "m0"
    assert by_group.follow("By class").names[0] == "m99"
    assert board_of(platform.anonymous, contest, "?sort=groups.gone&order=up").names == first.names


def test_groups_that_are_ranked_apart_are_sorted_apart(platform):
    contest = platform.contest(platform.add_task("apart", rank={"metric": "accuracy", "per": "group"}))
    for name, group, score in [("a", "even", 0.9), ("b", "even", 0.5), ("a", "odd", 0.7), ("d", "odd", 0.1)]:
        plant(platform.store, contest.name, "final", f"team-{name}", [score], name=name, group=group)

    assert board_of(platform.organizer, contest).follow("Rank", 1).names == ["b", "a", "d", "a"]


def test_a_lead_names_its_rival_however_the_rows_are_sorted(platform):
    contest = Contest(platform.organizer, BY_ITEM, overall="mean-score")
    for name, own in {"lucky": [1] * 25 + [0] * 5, "close": [0] * 6 + [1] * 24, "poor": [0, 0, 1] * 10}.items():
        plant(platform.store, contest.name, "practice", name, own, name="net")

    verdicts = "//small[contains(@class, 'verdict')]"
    assert board_of(platform.anonymous, contest).follow("Rank").texts(verdicts) == [
        "Clearly ahead of net (poor)",
        "Too close to call against net (close)",
    ]
    overall = Page(platform.anonymous, f"{contest.address}/overall").follow(BY_ITEM, -1).follow(BY_ITEM, -1)
    assert overall.texts("//tbody/tr/th") == ["poor", "close", "lucky"]
    assert overall.texts(verdicts)[0] == "Ahead of poor, on too few items to tell"


def test_a_board_states_its_rules_and_shows_descriptions_as_text(platform):
    contest = platform.contest(BY_ITEM, finals_per_team=1, closes=platform.soon(days=1))
    entry = plant(platform.store, contest.name, "final", "ink", [1, 0], description="A <b>U-Net</b>.")
    with platform.store.write() as session:
        session.get_one(Submission, entry).current_scoring.failures = {"timeout": 2}
        signals.send(session, signals.RANKINGS)
    when = "Scores by group and class, and run times, appear once the phase final has closed for every team."

    text = board_of(platform.anonymous, contest).text
    assert all(words in text for words in ("or else its latest", "A <b>U-Net</b>.", "2 ran out of time", when))
    platform.wait(days=2)
    closed = board_of(platform.anonymous, contest)
    assert when not in closed.text and "By group" in closed.text


def test_a_phase_is_upcoming_open_or_closed_for_each_viewer(platform):
    contest = platform.contest(opens=platform.soon(days=1), closes=platform.soon(days=2))
    team = platform.user()
    team.diva("join", contest.name)
    platform.organizer.diva("phase", "extend", contest.name, "final", platform.soon(days=4), "--team", team.name)

    def seen_by(user):
        state = user.get(contest.address)["phases"][0]["state"]
        assert Page(user, contest.address).texts("//table//*[contains(@class, 'badge')]") == [state]
        assert state in user.diva("phase", "list", contest.name).stdout.splitlines()[1].split()
        return state, Page(user, "/").text

    state, home = seen_by(platform.anonymous)
    assert state == "upcoming" and "The phase final opens on" in home and "Next deadline:" in home
    assert "This phase opens on" in board_of(platform.anonymous, contest).text
    platform.wait(days=3)
    state, home = seen_by(platform.anonymous)
    assert state == "closed" and "Every phase has closed" in home and "Next deadline" not in home
    state, home = seen_by(team)
    assert state == "open" and "Next deadline for your team" in home


@pytest.mark.parametrize(
    "path",
    ["", "methods", "accounts", "runs"]
    + [f"{{}}/{end}" for end in ("leaderboards/shout", "overall", "news", "audit", "organize", "submissions")],
)
def test_a_page_past_the_end_leads_to_the_last(platform, path):
    contest = Contest(platform.organizer, overall="mean-rank")
    plant(platform.store, contest.name, "practice", "ink", [1, 0])
    path = "/" + path.format(contest.address)

    reply = platform.organizer.request("GET", f"http://localhost{path}?page=2&phase=practice")

    assert (reply.status_code, reply.headers["Location"]) == (302, f"{path}?phase=practice")
