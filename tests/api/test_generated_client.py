"""A client that is generated from the served document, as docs/callers.md says, takes part in a competition."""

import importlib
import io
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.fixtures.cluster import COMMAND
from tests.fixtures.contest import SHOUT, Contest, add_toy_task, manifest, zip_of
from tests.fixtures.server import eventually, unique
from tests.guides.pages import blocks, read

PACKAGE = "diva_api"


def generated(name):
    return importlib.import_module(f"{PACKAGE}.{name}")


@pytest.fixture(scope="module")
def image(tiny_images):
    return tiny_images.push(SHOUT)


@pytest.fixture(scope="module")
def published(server, image):
    owner, choice = server.user(), {"type": "choice", "choices": ["l2", "L2"], "default": "l2"}
    # A generator would take this name for version 1 of the other, and its choices for one.
    lookalike = manifest(image, "shout1", publish="closed-source")
    owner.register(lookalike | {"inputs": lookalike["inputs"] | {"norm": choice}, "command": f"{COMMAND} {{norm}}"})
    return owner.register(manifest(image, publish="closed-source"))


@pytest.fixture(scope="module")
def generator_output(server, published, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    [configuration] = blocks(read("callers.md"), "yaml")
    # The hooks only format the code.
    (folder / "generator.yaml").write_text(f"{configuration}\npost_hooks: []\n")
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--url", f"{server.url}/api/openapi.json"]
    command += ["--config", "generator.yaml", "--meta", "none", "--output-path", PACKAGE, "--fail-on-warning"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield done.stdout + done.stderr


@pytest.fixture
def client(generator_output, server, team):
    with generated("client").AuthenticatedClient(server.url, token=team.token) as made:
        yield made


def test_it_is_generated_with_no_warning_and_a_function_for_each_operation(generator_output, server):
    assert "warning" not in generator_output.lower()
    files = Path(generated("api").__file__).parent.glob("*/[!_]*.py")
    functions = {generated(f"api.{path.parent.name}.{path.stem}").sync_detailed for path in files}
    paths = server.anonymous.get("openapi.json")["paths"].values()
    assert len(functions) == sum(len(item.keys() - {"parameters"}) for item in paths)


def test_it_submits_and_reads_the_leaderboard(client, organizer, team, image, tiny_images):
    models, submit = generated("models"), generated("api.entering.submit")
    contest = Contest(organizer, add_toy_task(organizer, tiny_images, unique("typed")))

    def scored(submission):
        assert isinstance(submission, models.Submission), submission

        def ended():
            now = generated("api.submissions.get_submission").sync(contest.name, submission.id, client=client)
            assert now.error is None, now.error
            return now.status == "scored" and now

        return eventually(ended)

    by_image = scored(submit.sync(contest.name, client=client, body=models.Entry(task=contest.task, image=image)))
    results = generated("types").File(io.BytesIO(zip_of({"p1.txt": "INK", "p2.txt": "wrong"})), "results.zip")
    form = models.EntryForm(task=contest.task, results=results)
    by_results = scored(submit.sync(contest.name, client=client, body=form))

    assert (by_image.score.score, by_results.score.score) == (1, 0.5)
    board = generated("api.leaderboards.get_leaderboard").sync(contest.name, contest.task, client=client)
    assert isinstance(board, models.LeaderboardPage)
    assert [(entry.rank, entry.team, entry.way, entry.submission) for entry in board.entries] == [
        (1, team.name, "image", by_image.id),
        (2, team.name, "results", by_results.id),
    ]
    first = board.entries[0]
    assert isinstance(first.submitted_at, datetime) and first.submitted_at == by_image.created_at
    assert (first.metrics["accuracy"], first.lead.verdict) == (1, "too-few-items")

    refusal = submit.sync(contest.name, client=client, body=models.Entry(task="nothing", image=image))
    assert isinstance(refusal, models.Error) and refusal.error.code == "not-found"


def test_it_calls_a_method_by_its_own_operation(client, published):
    owner = published["owner"]
    [path] = Path(generated("api").__file__).parent.glob(f"{owner}*shout/*shout.py")
    operation = generated(f"api.{path.parent.name}.{path.stem}")
    body = operation.sync.__annotations__["body"](text=generated("types").File(io.BytesIO(b"ink"), "page.txt"))
    run = operation.sync(client=client, body=body, prefer="wait=120")
    assert (run.status, run.outputs.answer.size) == ("succeeded", 3)
