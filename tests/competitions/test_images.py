"""From an image's name to a leaderboard."""

import pytest

from tests.fixtures.contest import SHOUT, Contest, add_toy_task
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.server import unique


@pytest.mark.engines
def test_an_image_is_pinned_run_on_hidden_items_and_ranked(contest, organizer, server, tiny_images):
    good, careless = server.user(), server.user()
    image = tiny_images.push(SHOUT)
    submitted = good.diva_json("submit", contest.name, "shout", image, "--phase", "final")
    assert (submitted["status"], submitted["command"]) == ("waiting", ["/app/run.sh", "in.txt", "out.txt"])
    assert submitted["digest"].startswith("sha256:")
    # The tag moves after the submission, which must not change what runs.
    tiny_images.push("exit 1", name=image)
    stumbles = tiny_images.push(f'grep -q gloss "$1" && exit 3; {SHOUT}', cmd=["/bin/sh"], workdir="/app")
    careless.diva("submit", contest.name, "shout", stumbles, "--command", "run.sh", "--phase", "final")

    batch = organizer.diva_json("batch", contest.name)

    assert batch["progress"] == {"done": 6, "failed": 1, "total": 6}
    entries = organizer.diva_json("leaderboard", contest.name, "shout")["entries"]
    assert [(one["rank"], one["team"], one["score"], one["failures"]) for one in entries] == [
        (1, good.name, 1, {}),
        (2, careless.name, pytest.approx(2 / 3), {"exit-status": 1}),
    ]
    assert contest.entries(good, phase="final") == []
    assert "Nothing to run" in organizer.diva("batch", contest.name).stdout


def test_a_full_manifest_is_added_tried_and_entered(contest, team, tiny_images, tmp_path):
    image = tiny_images.push(f'echo "said $3"; {SHOUT}')
    (tmp_path / "m.yaml").write_text(
        f"name: loud\nimage: {image}\ntask: shout\ncommand: /app/run.sh in.txt out.txt {{note}}\n"
        "inputs: {note: {type: text, default: hello}}\n"
    )
    added = team.diva("add", tmp_path / "m.yaml")
    assert "command: /app/run.sh in.txt out.txt '{note}'" in added.stdout
    assert "said hello" in added.stderr
    assert team.diva_json("submit", contest.name, "shout", "loud", "--wait")["score"]["score"] == 1


def test_a_broken_method_is_rejected_at_once_with_its_log(contest, team, tiny_images):
    done = team.diva("submit", contest.name, "shout", tiny_images.push("echo no such model; exit 2"), fails=True)
    assert "no such model" in done.stderr
    assert "no quota was used" in done.stderr


@pytest.mark.engines
def test_each_kind_of_failure_fails_its_item_alone(organizer, team, tiny_images):
    task = add_toy_task(
        organizer, tiny_images, unique("strict"), limits={"memory": "32m", "timeout_seconds": 4, "output": "1m"}
    )
    deeds = {
        "exit-status": "exit 1",
        "timeout": "sleep 600",
        "out-of-memory": "tail /dev/zero",
        "output-too-large": 'cat /dev/zero > "$2"',
        "missing-output": "true",
        "invalid-output": 'ln -s /etc/passwd "$2"',
    }
    script = (
        'case $(cat "$1") in ' + " ".join(f"{code}) {deed};;" for code, deed in deeds.items()) + f" *) {SHOUT};; esac"
    )
    words = {"test": {name: name for name in [*deeds, "fine"]}}
    contest = Contest(organizer, task, words=words, phases=[{"name": "only", "split": "test"}])

    score = contest.submit(team, tiny_images.push(script))["score"]

    assert score["failures"] == dict.fromkeys(deeds, 1)
    assert score["score"] == pytest.approx(1 / 7)


def test_a_method_finds_no_truth_and_no_other_item(contest, team, tiny_images):
    snoop = "find / -xdev -type f -size -2 -exec cat {} + ; find /diva -type f -exec cat {} + ; " + SHOUT
    log = team.request("GET", contest.submit(team, tiny_images.push(snoop))["trial"]["log_url"]).text
    assert "ink" in log
    assert not any(word in log for word in ("INK", "quill", "vellum"))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda images: f"{images.registry}/team/nothing:1", "nothing"),
        (lambda images: images.push(SHOUT, architecture="s390x"), "s390x"),
        (lambda images: "registry.invalid/team/layout:1", "registry.invalid"),
        (lambda images: images.push(cmd=["/bin/sh"]), "--command"),
    ],
    ids=["unknown", "architecture", "registry", "no program"],
)
def test_an_image_that_cannot_run_is_refused_and_uses_no_quota(organizer, toy_task, team, tiny_images, make, cause):
    contest = Contest(organizer, phases=[{"name": "only", "split": "practice", "per_team": 1}])
    assert cause in team.diva("submit", contest.name, "shout", make(tiny_images), fails=True).stderr
    assert team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]["total"] == 1


def test_a_failed_set_is_halved_until_the_bad_item_fails_alone(platform):
    words = {"practice": {"p1": "ink"}, "test": {"t1": "vellum", "t2": "bad", "t3": "rubric"}}
    score = platform.contest(BY_ITEM, words=words, modes=["set"]).submit(platform.user(), "picky", mode="set")["score"]
    assert (score["score"], score["failures"]) == (pytest.approx(2 / 3), {"exit-status": 1})


def test_a_rejected_submission_leaves_the_endpoint_as_it_was(platform):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    contest.submit(team, "shout", name="mine", publish="closed-source")
    assert contest.submit(team, "crash", name="mine")["status"] == "rejected"
    method = team.get(f"methods/{team.name}/mine")
    assert (method["version"], method["publish"]) == (1, "closed-source")


def test_a_field_that_would_have_no_effect_is_refused(platform):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    contest.submit(team, "shout", name="mine")
    body = {"task": contest.task, "method": "mine", "command": "other.sh"}
    assert "command: this has no effect" in team.request("POST", f"{contest.address}/submissions", json=body).text


def test_an_image_archive_is_run_and_its_tags_replace_nothing(contest, team, engine, tiny_images, tmp_path):
    resident = tiny_images.make("exit 1")
    before = engine.images.get(resident).id
    (tmp_path / "entry.tar").write_bytes(tiny_images.archive(SHOUT, tags=[resident]))
    submission = team.diva_json("submit", contest.name, "shout", tmp_path / "entry.tar", "--wait")
    assert (submission["way"], submission["score"]["score"]) == ("archive", 1)
    assert engine.images.get(resident).id == before
