"""Accounts and their tokens."""

import hashlib
import re
import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import Account, LoginSession, Token

# This account owns the bundled methods and every evaluator. It has no token.
BUNDLED = "diva"
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


@dataclass(frozen=True)
class Viewer:
    """Whoever is asking."""

    id: int | None
    name: str
    organizer: bool = False

    @classmethod
    def of(cls, account: Account) -> "Viewer":
        return cls(account.id, account.name, account.organizer)


ANONYMOUS = Viewer(None, "(anonymous)")
# Someone with a shell on the server's machine.
OPERATOR = Viewer(None, "(operator)", organizer=True)


def add(
    session: Session, actor: Viewer, name: str, *, organizer: bool = False, password_hash: str | None = None
) -> Account:
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{name[:80]!r} cannot be an account's name, which becomes part of addresses. "
            "Use up to 64 lower-case letters, digits, dots, hyphens and underscores."
        )
    if name == BUNDLED or find(session, name):
        raise Conflict(f"The name {name!r} is taken. Choose another.")
    account = Account(name=name, organizer=organizer, password_hash=password_hash)
    session.add(account)
    session.flush()
    audit.record(session, actor, "add-account", name, organizer=organizer)
    return account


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


def replace_tokens(session: Session, actor: Viewer, account: Account) -> str:
    """Ends all of the account's tokens, and returns one new token."""
    if account.name == BUNDLED:
        raise Invalid(f"The account {BUNDLED} owns the bundled methods, and has no token.")
    session.execute(sa.delete(Token).where(Token.account_id == account.id))
    end_sessions(session, account)
    if actor.id != account.id:
        # Whoever stole a token may have set a password with it.
        account.password_hash = None
    audit.record(session, actor, "replace-tokens", account.name)
    return issue_token(session, account)


def end_sessions(session: Session, account: Account) -> None:
    """Log the account out of every browser."""
    session.execute(sa.delete(LoginSession).where(LoginSession.account_id == account.id))


def find_by_token(session: Session, token: str) -> Account | None:
    return session.scalar(sa.select(Account).join(Token).where(Token.sha256 == _hash(token)))


def authenticate(session: Session, token: str) -> Viewer:
    if not (account := find_by_token(session, token)):
        raise Unauthorized("This token is unknown, or has been replaced. Check DIVA_TOKEN, or run 'diva login'.")
    require_active(account)
    return Viewer.of(account)


def require_active(account: Account) -> None:
    if account.suspended_at:
        raise Forbidden(f"The account {account.name} is suspended. Ask an organizer.")


def _hash(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
