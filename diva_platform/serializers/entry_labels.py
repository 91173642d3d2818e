"""Names that tell a leaderboard's entries apart."""

from collections import defaultdict
from collections.abc import Sequence

from diva_platform.store.models import Score

_ID_CHARACTERS = 6


def labels(scores: Sequence[Score]) -> dict[str, str]:
    """By submission id. In one ranking, no two entries of a team get the same. A name that is enough stays as it is."""
    listed = {score.scoring.submission for score in scores}
    with_later_versions = {one.name for one in listed if one.version and (one.version.number or 1) > 1}
    names = {
        one.id: f"{one.name} v{one.version.number}" if one.version and one.name in with_later_versions else one.name
        for one in listed
    }
    alike = defaultdict(list)
    for score in scores:
        one = score.scoring.submission
        alike[score.group, one.account_id, names[one.id]].append(one.id)
    repeated = {one for ids in alike.values() if len(ids) > 1 for one in ids}
    return {one: with_id(name, one) if one in repeated else name for one, name in names.items()}


def with_id(name: str, submission_id: str) -> str:
    return f"{name} #{submission_id[:_ID_CHARACTERS]}"


def with_team(label: str, team: str) -> str:
    """For a place where the team is not written beside it. A method's name may begin with its team's already."""
    return label if label.startswith(f"{team}/") else f"{label} ({team})"
