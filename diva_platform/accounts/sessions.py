"""Browsers that are logged in. A cookie holds a random key, so there is no secret for the web processes to share."""

import hashlib
import hmac
import secrets
from datetime import timedelta

import sqlalchemy as sa

from diva_platform import accounts, clock
from diva_platform.accounts import Viewer
from diva_platform.store.database import Session
from diva_platform.store.models import Account, LoginSession

LIFETIME = timedelta(days=14)
# The stored hashes depend on this word, so changing it would log everyone out.
_STORED = "visit"


def new_key() -> str:
    return secrets.token_urlsafe(32)


def id_of(key: str) -> str:
    """Returns what the database holds in place of the key."""
    return _digest(key, _STORED)


def begin(session: Session, account_id: int) -> str:
    """Logs a browser in, and returns the key for its cookie."""
    session.execute(sa.delete(LoginSession).where(LoginSession.created_at < clock.now() - LIFETIME))
    session.add(LoginSession(sha256=id_of(key := new_key()), account_id=account_id))
    return key


def end(session: Session, key: str) -> None:
    session.execute(sa.delete(LoginSession).where(LoginSession.sha256 == id_of(key)))


def viewer_of(session: Session, key: str) -> Viewer:
    current = (LoginSession.sha256 == id_of(key), LoginSession.created_at >= clock.now() - LIFETIME)
    account = session.scalar(sa.select(Account).join(LoginSession).where(*current, Account.suspended_at.is_(None)))
    return Viewer.of(session, account) if account else accounts.ANONYMOUS


def csrf_token(key: str) -> str:
    """Only our own pages can know it, and it does not give the key away."""
    return _digest(key, "csrf")


def _digest(key: str, purpose: str) -> str:
    return hmac.new(key.encode(), purpose.encode(), hashlib.sha256).hexdigest()
