"""Who sees and runs a competition, what it may be built from, and who acts for a team."""

import sqlalchemy as sa

from diva_platform.accounts import Viewer, ownership
from diva_platform.errors import Forbidden
from diva_platform.manifests.model import CompetitionManifest
from diva_platform.policy.accounts import acts_for, require_account, require_host
from diva_platform.policy.datasets import has_dataset_access, require_dataset_access
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Account,
    Competition,
    DatasetVersion,
    Split,
    Team,
    Teammate,
    Visibility,
)


def sees_competition(viewer: Viewer, competition: Competition) -> bool:
    return not competition.draft or viewer.organizes(competition.id)


def visible_competitions(viewer: Viewer) -> sa.ColumnElement[bool]:
    """`sees_competition`, for a query."""
    return sa.true() if viewer.organizer else ~Competition.draft | Competition.id.in_(viewer.competitions)


def require_organizer_of(viewer: Viewer, competition: Competition, act: str) -> None:
    require_account(viewer)
    if not viewer.organizes(competition.id):
        raise Forbidden(f"Only an organizer of {competition.name} may {act}.")


def owns_competition(viewer: Viewer, competition: Competition) -> bool:
    """To name its organizers, and to delete it."""
    return acts_for(viewer, competition.owner_id)


def require_may_add(viewer: Viewer, manifest: CompetitionManifest, existing: Competition | None) -> None:
    if existing is None or not viewer.organizes(existing.id):
        require_host(viewer, "add a competition")
        if existing:
            raise ownership.taken("competition", manifest.name)
    elif set(manifest.organizers) != set(existing.manifest.organizers) and not owns_competition(viewer, existing):
        raise Forbidden(f"Only the owner of {existing.name} may change its `organizers`. Leave them as they are.")


def require_usable_split(session: Session, viewer: Viewer, competition: Competition | None, split: Split) -> None:
    """A competition's organizers read its splits, so nobody brings one in that is withheld from them."""
    if acts_for(viewer, split.dataset.added_by_id) or (competition and split in competition.splits):
        return
    if split.visibility is not Visibility.PUBLIC:
        raise Forbidden(
            f"The split {split.name} of {split.dataset.name} is not public, and it is not yours. "
            "Use a dataset of your own, or a public split."
        )
    require_dataset_access(session, viewer, split.dataset)


def may_move_to(
    session: Session, viewer: Viewer, competition: Competition, pinned: DatasetVersion, later: DatasetVersion
) -> bool:
    """Whether an edit or a re-score takes a later version. No manifest names it, so it must surprise nobody."""
    adder, organizers = later.added_by, {one.account_id for one in competition.organizers}
    if adder and not (adder.organizer or adder.id in organizers or adder is pinned.added_by):
        return False
    used = {split.name for split in competition.splits if split.dataset.name == later.name}
    if all(split.visibility is Visibility.PUBLIC for split in later.splits if split.name in used):
        return has_dataset_access(session, viewer, later)
    if not viewer.organizer:
        return viewer.id == later.added_by_id
    is_servers = competition.owner is None or competition.owner.organizer
    return is_servers or not organizers.isdisjoint((viewer.id, later.added_by_id))


def require_trusted_with(split: Split, organizers: set[str], kind: str, name: str, author: Account | None) -> None:
    """A task decides who gets which files, and an evaluator can write the truth into the figures that teams see."""
    is_trusted = author is None or author.organizer or author.name in organizers or author is split.dataset.added_by
    if author and not is_trusted and split.visibility is not Visibility.PUBLIC:
        raise Forbidden(
            f"The {kind} {name} was added by {author.name}, who could read the split {split.name} through it. "
            f"Add a copy under another name, or list {author.name} under `organizers`."
        )


def is_in_team(viewer: Viewer, competition_id: int, team_id: int) -> bool:
    """`team_id` is that of the team's account."""
    return viewer.team_in(competition_id) == team_id


def acts_for_team(viewer: Viewer, competition_id: int, team_id: int) -> bool:
    return viewer.organizes(competition_id) or is_in_team(viewer, competition_id, team_id)


def require_may_join_as(session: Session, viewer: Viewer, competition: Competition, name: str) -> None:
    """Under its own name, or that of a team that has invited it. It is refused alike whether or not that exists."""
    theirs = sa.select(Team.id).join(Team.account).join(Team.teammates).where(Team.competition_id == competition.id)
    is_invited = theirs.where(Account.name == name, Teammate.account_id == require_account(viewer))
    if not (viewer.organizer or viewer.name == name or session.scalar(is_invited)):
        raise Forbidden(f"{name} has not invited you into a team in {competition.name}. Ask for an invitation.")


def require_may_invite(viewer: Viewer, competition: Competition, team: Team | None) -> None:
    """A competition's organizer could otherwise invite itself, and then enter and run methods as that team."""
    if not (viewer.organizer or (team and is_in_team(viewer, competition.id, team.account_id))):
        raise Forbidden(f"Only the team itself, once it has joined {competition.name}, may invite into it.")


def require_acting_for_team(viewer: Viewer, competition: Competition, team: Team | None, act: str) -> None:
    if not (acts_for_team(viewer, competition.id, team.account_id) if team else viewer.organizes(competition.id)):
        raise Forbidden(f"Only the team itself, once it has joined {competition.name}, or an organizer, may {act}.")


def may_remove(viewer: Viewer, teammate: Teammate) -> bool:
    """Anyone leaves or declines, and anyone in the team takes back an invitation. Its founder removes the others."""
    team = teammate.team
    if viewer.id in (teammate.account_id, team.account_id) or viewer.organizes(team.competition_id):
        return True
    return not teammate.joined and is_in_team(viewer, team.competition_id, team.account_id)


def own_teams(viewer: Viewer, competition: Competition) -> sa.ColumnElement[bool]:
    """A team's details hold people's names and addresses."""
    return sa.true() if viewer.organizes(competition.id) else Team.account_id == viewer.team_in(competition.id)
