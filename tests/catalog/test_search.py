import pytest

from diva_platform import accounts
from diva_platform.catalog import methods, search, usage
from diva_platform.manifests.model import About, MethodManifest
from tests.fixtures.contest import manifest


@pytest.fixture
def finds(platform):
    owner, reader = platform.user("owner"), platform.user()
    platform.add_task("folios", description="Layout analysis of a page.")
    about = {"description": "Segments colour tables, 100% of them.", "authors": ["Émile Müller"]}
    owner.register(manifest("shout", "table-net", publish="closed-source", **about))
    owner.register({"name": "pages", "image": "copy", "task": "folios", "command": "run", "publish": "closed-source"})
    owner.register(manifest("whisper", "secret", description="Segmentation."))
    steps = [{"name": "one", "method": "table-net", "wiring": {"text": "input.text"}}]
    fields = {"kind": "pipeline", "name": "chain", "inputs": {"text": "in.txt"}, "outputs": {"answer": "one.answer"}}
    owner.post("pipelines", {"manifest": fields | {"steps": steps, "publish": "closed-source"}})
    return lambda words, kind="methods": [one["name"] for one in reader.get(kind, q=words)[kind]]


def test_words_are_found_in_any_form_and_in_kinds_and_tasks(finds):
    expected = {
        "segmentation": ["table-net"],
        "TABLES, color": ["table-net"],
        "emile MÜLLER": ["table-net"],
        "owner/table-net": ["table-net"],
        "100%": ["table-net"],
        "pipelines": ["chain"],
        '"layout analysis"': ["pages"],
        "analyze layouts": ["pages"],
        "layout tables": [],
        "whisper": [],
        "_": [],
        " ": ["chain", "pages", "table-net"],
    }
    assert {words: finds(words) for words in expected} == expected
    assert finds("layout analysis", "evaluators") == ["folios"]


def test_a_search_points_to_the_matches_of_the_other_kind(platform, finds):
    page = platform.anonymous.request("GET", f"{platform.url}/evaluators?q=segmentation").text
    assert "No evaluator matches" in page
    assert '<a href="/methods?q=segmentation">1 method</a>' in page


def test_both_databases_find_the_same(empty_store):
    with empty_store.write() as session:
        for name, about in {"one": About("Ünïcode ΣΕΛΊΔΑ", authors=("Zoë",)), "two": About("Plain.")}.items():
            methods.add_version(session, accounts.bundled(session), MethodManifest(name, "image", about=about))
    with empty_store.read() as session:
        found = [
            [one.name for one in session.scalars(search.matching(session, usage.search(evaluators=False), words))]
            for words in ("unicode σελιδα zoe", "diva", "nothing", "a\0'b")
        ]
    assert found == [["one"], ["one", "two"], [], []]
