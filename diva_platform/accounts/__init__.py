"""Accounts and their tokens."""

import hashlib
import re
import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import Account, CompetitionOrganizer, LoginSession, Team, Teammate, Token

# This account owns the bundled methods and every evaluator. It has no token.
BUNDLED = "diva"
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
# Every request asks for these, so the query is built once. A competition that is organized comes with no team.
_ROLES: sa.CompoundSelect[int, int | None] = sa.union_all(
    sa.select(Team.competition_id, Team.account_id)
    .join(Teammate)
    .where(Teammate.account_id == sa.bindparam("id"), Teammate.joined),
    sa.select(CompetitionOrganizer.competition_id, sa.null()).where(
        CompetitionOrganizer.account_id == sa.bindparam("id")
    ),
)


@dataclass(frozen=True)
class Viewer:
    """Whoever is asking."""

    id: int | None
    name: str
    # It organizes every competition, and is trusted with the whole server.
    organizer: bool = False
    host: bool = False
    # The ids of the competitions that it owns, or that name it among their organizers.
    competitions: frozenset[int] = frozenset()
    # The teams of others that it has joined, each as the ids of the competition and of the team's account.
    teams: frozenset[tuple[int, int]] = frozenset()

    @classmethod
    def of(cls, session: Session, account: Account) -> "Viewer":
        roles = session.connection().execute(_ROLES, {"id": account.id}).all()
        organized = frozenset(competition for competition, team in roles if team is None)
        teams = frozenset((competition, team) for competition, team in roles if team is not None)
        return cls(account.id, account.name, account.organizer, account.host, organized, teams)

    def organizes(self, competition_id: int) -> bool:
        return self.organizer or competition_id in self.competitions

    def team_in(self, competition_id: int) -> int | None:
        """Returns the id of the account that stands for its team, which is its own unless it has joined another's."""
        return dict(self.teams).get(competition_id, self.id)


ANONYMOUS = Viewer(None, "(anonymous)")
# Someone with a shell on the server's machine.
OPERATOR = Viewer(None, "(operator)", organizer=True)


def add(
    session: Session,
    actor: Viewer,
    name: str,
    *,
    organizer: bool = False,
    host: bool = False,
    password_hash: str | None = None,
) -> Account:
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{name[:80]!r} cannot be an account's name, which becomes part of addresses. "
            "Use up to 64 lower-case letters, digits, dots, hyphens and underscores."
        )
    if name == BUNDLED or find(session, name):
        raise Conflict(f"The name {name!r} is taken. Choose another.")
    account = Account(name=name, organizer=organizer, host=host, password_hash=password_hash)
    session.add(account)
    session.flush()
    audit.record(session, actor, "add-account", name, organizer=organizer, host=host)
    return account


def set_host(session: Session, actor: Viewer, account: Account, *, host: bool) -> None:
    """An account that is no longer a host adds nothing more, but goes on organizing its competitions."""
    account.host = host
    audit.record(session, actor, "set-host", account.name, host=host)


def find(session: Session, name: str) -> Account | None:
    return session.scalar(sa.select(Account).where(Account.name == name))


def get(session: Session, name: str) -> Account:
    if account := find(session, name):
        return account
    raise NotFound(f"There is no account named {name!r}.")


def bundled(session: Session) -> Account:
    if not (account := find(session, BUNDLED)):
        session.add(account := Account(name=BUNDLED))
        session.flush()
    return account


def issue_token(session: Session, account: Account) -> str:
    """Only its hash is stored, so this is the one time that the token is seen."""
    token = f"diva_{secrets.token_urlsafe(32)}"
    session.add(Token(sha256=_hash(token), account_id=account.id))
    return token


def replace_tokens(session: Session, actor: Viewer, account: Account, *, own_login: str | None = None) -> str:
    """Ends all of the account's tokens, and its sessions but `own_login`. Returns one new token."""
    if account.name == BUNDLED:
        raise Invalid(f"The account {BUNDLED} owns the bundled methods, and has no token.")
    session.execute(sa.delete(Token).where(Token.account_id == account.id))
    end_sessions(session, account, but=own_login)
    if actor.id != account.id:
        # Whoever stole a token may have set a password with it.
        account.password_hash = None
    audit.record(session, actor, "replace-tokens", account.name)
    return issue_token(session, account)


def end_sessions(session: Session, account: Account, *, but: str | None) -> None:
    """Log the account out of every browser but the one that asks, which may hold the only copy of a new token."""
    session.execute(sa.delete(LoginSession).where(LoginSession.account_id == account.id, LoginSession.sha256 != but))


def find_by_token(session: Session, token: str) -> Account | None:
    return session.scalar(sa.select(Account).join(Token).where(Token.sha256 == _hash(token)))


def authenticate(session: Session, token: str) -> Viewer:
    if not (account := find_by_token(session, token)):
        raise Unauthorized("This token is unknown, or has been replaced. Check DIVA_TOKEN, or run 'diva login'.")
    require_active(account)
    return Viewer.of(session, account)


def require_active(account: Account) -> None:
    if account.suspended_at:
        raise Forbidden(f"The account {account.name} is suspended. Ask an organizer.")


def _hash(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
