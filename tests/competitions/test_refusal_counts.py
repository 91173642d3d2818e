"""On a hidden split, the counts of a refusal tell how many guessed names are right. So there are only so many."""

from diva_platform.competitions.ways import results

GUESS = {"t1": "A", "stray": "A"}


def test_a_team_cannot_go_on_guessing_hidden_names(platform, monkeypatch):
    monkeypatch.setattr(results, "MAX_COUNTED_REFUSALS", 2)
    contest, team = platform.contest(), platform.user()
    assert contest.upload(team, {"t1": "A", "t2": "B", "t3": "C"})["status"] == "scored"
    for _ in range(2):
        assert "1 file or row matches no item" in contest.upload(team, GUESS)["error"]["message"]

    right, wrong = (contest.upload(team, guess) for guess in (GUESS, {"stray": "A"}))
    assert right["error"] == wrong["error"] and "Ask an organizer" in wrong["error"]["message"]
    assert "unknown: stray.txt" in contest.organizer.get(right["url"])["error"]["details"]
    assert "1 file or row matches no item" in contest.upload(platform.user(), GUESS)["error"]["message"]
