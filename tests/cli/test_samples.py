"""The item on which `diva check` tries a method."""

from contextlib import closing

from diva_platform.cli import samples, tasks
from diva_platform.client.connection import Connection
from tests.fixtures.contest import Contest, add_toy_task


def test_a_public_split_gives_the_sample_though_no_phase_runs_on_it(organizer, team, tiny_images, tmp_path):
    name = add_toy_task(organizer, tiny_images, "finals-only")
    Contest(organizer, name, phases=[{"name": "final", "split": "test"}])
    with closing(Connection(team.env["DIVA_URL"], team.env["DIVA_TOKEN"])) as connection:
        files = samples.find(connection, tasks.find(connection, name), tmp_path)
    assert {port: file.read_text() for port, file in files.items()} == {"text": "ink", "truth": "INK"}
