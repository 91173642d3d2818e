"""Whatever was public in a release is still there."""

import pytest

from tests.releases import replies, snapshots, surface


@pytest.mark.parametrize("release", snapshots.RELEASES, ids=lambda folder: folder.name)
def test_commands_routes_fields_settings_and_names_are_kept(release):
    breaks = surface.breaks(snapshots.read(release / "surface.txt"), surface.describe())
    assert not breaks, "\n".join(breaks)


@pytest.mark.parametrize(
    ("today", "breaks"),
    [
        ({"task": ["name", "needs name", "rank.metric"]}, []),
        ({"task": ["name", "rank.metric", "title"], "dataset": ["needs name"]}, []),
        ({"task": ["name", "rank.metric", "limits.cpus", "needs limits.cpus"]}, []),
        ({}, ["task: it is gone"]),
        ({"task": ["rank.metric"]}, ["task: `name` is gone"]),
        ({"task": ["name", "rank.metric", "title", "needs title"]}, ["task: it now needs title"]),
        ({"task": ["name", "rank.metric", "needs rank.metric"]}, ["task: it now needs rank.metric"]),
    ],
)
def test_a_loss_or_a_new_requirement_is_a_break_and_an_addition_is_none(today, breaks):
    assert surface.breaks({"task": ["name", "needs name", "rank.metric"]}, today) == breaks


@pytest.mark.parametrize("release", snapshots.RELEASES, ids=lambda folder: folder.name)
def test_the_keys_of_replies_are_kept(release):
    """Other tests hold real replies to the schemas of the OpenAPI document."""
    _, document, _ = surface.web_application()
    lost = replies.undeclared(snapshots.read(release / "replies.txt"), document)
    assert not lost, "\n".join(lost)
