from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.scored import plant


def test_the_listing_commands_print_their_rows(platform):
    contest, organizer, team = Contest(platform.organizer, BY_ITEM), platform.organizer, platform.user()
    submission = plant(platform.store, contest.name, "practice", team.name, [1, 0])
    batch = contest.batch()["id"]
    team.post(f"datasets/{contest.name}/access")
    for arguments, expected in [
        (["submission", "list", contest.name, "--team", team.name], submission),
        (["submission", "scores", contest.name, submission], "accuracy 0.5000  (current)"),
        (["phase", "list", contest.name], "final"),
        (["batch", contest.name, "--list"], batch),
        (["batch", contest.name, "--watch", batch], "Nothing to run"),
        (["dataset", "list"], contest.name),
        (["dataset", "approve", contest.name, team.name], "may download"),
        (["dataset", "access", contest.name], team.name),
        (["account", "list"], team.name),
        (["account", "password", team.name, "--current", "", "--password", "a long password"], "new password"),
        (["audit", "--subject", contest.name], "approve-access"),
    ]:
        assert expected in organizer.diva(*arguments).stdout


def test_new_columns_come_after_those_that_scripts_read(platform):
    contest, team = platform.contest(), platform.user()
    contest.submit(team, "shout")
    titles, row = map(str.split, team.diva("submission", "list", contest.name).stdout.splitlines())
    assert titles[:8] == ["id", "team", "method", "task", "phase", "status", "score", "final"]
    assert row[2:6] == [f"{team.name}/shout", "shout", "final", "scored"]
    titles = team.diva("phase", "list", contest.name).stdout.split()
    assert titles[4:8] == ["open", "released", "per_team", "per_day"]
