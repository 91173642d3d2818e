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
