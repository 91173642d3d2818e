"""Signing up and logging in. A password's hash is slow on purpose, so these open their own transactions."""

import threading
from datetime import timedelta

from werkzeug.security import check_password_hash, generate_password_hash

from diva_platform import accounts, clock
from diva_platform.accounts import Viewer
from diva_platform.errors import Conflict, Forbidden, Invalid, TooMany, Unauthorized
from diva_platform.store import audit
from diva_platform.store.database import Store
from diva_platform.store.models import Account

MIN_LENGTH = 10
MAX_LENGTH = 1000
MAX_SIGN_UPS_PER_HOUR = 300
MAX_WRONG_PASSWORDS = 10
_WRONG_PASSWORD_MINUTES = 15
MAX_FAILURES_PER_MINUTE = 20
_MINUTE = timedelta(minutes=1)
_NEW_ACCOUNT = timedelta(hours=1)
# A hash takes 32 MB, which must not be multiplied by all the server's threads. Taking turns also keeps
# simultaneous guesses within their limit.
_HASHING = threading.Lock()


def sign_up(store: Store, name: str, password: str) -> Account:
    if not store.settings.open_signup:
        raise Forbidden("This server takes no sign-ups. Ask an organizer for an account.")
    hashed = hash_of(password)
    with store.write() as session:
        if audit.count(session, "sign-up", within=timedelta(hours=1)) >= MAX_SIGN_UPS_PER_HOUR:
            raise TooMany(f"This server takes {MAX_SIGN_UPS_PER_HOUR} sign-ups in an hour. Try again later.")
        account = accounts.add(session, accounts.ANONYMOUS, name, password_hash=hashed)
        audit.record(session, account, "sign-up", name)
        return account


def sign_up_or_repeat(store: Store, name: str, password: str, *, address: str) -> Account:
    """A sign-up that is sent again, with the same password, gets the account that the first has just made."""
    try:
        return sign_up(store, name, password)
    except Conflict as taken:
        with store.read() as session:
            account = accounts.find(session, name)
        # Whoever merely wants an old account's name must not count as guessing its password.
        if not account or account.created_at < clock.now() - _NEW_ACCOUNT:
            raise
        try:
            return log_in(store, name, password, address=address)
        except (Unauthorized, TooMany):
            raise taken from None


def log_in(store: Store, name: str, password: str, *, address: str, or_token: bool = False) -> Account:
    """Returns the account if that is its password. With `or_token`, its token will do, and needs no name.

    Every check of a password comes through here. The failures are counted in the audit log, by account and by the
    client's `address`, so all web processes share the limits.
    """
    with _HASHING:
        with store.read() as session:
            if audit.count(session, "failed-log-in", subject=address, within=_MINUTE) >= MAX_FAILURES_PER_MINUTE:
                raise TooMany("Too many log-ins from your address have failed. Wait a minute.")
            holder = accounts.find_by_token(session, password.strip()) if or_token else None
            # Another account's token goes on as any wrong password does, so the reply does not tell that it is one.
            if holder and name in ("", holder.name):
                accounts.require_active(holder)
                return holder
            within = _WRONG_PASSWORD_MINUTES * _MINUTE
            if audit.count(session, "wrong-password", subject=name, within=within) >= MAX_WRONG_PASSWORDS:
                raise TooMany(f"Too many wrong passwords. Wait {_WRONG_PASSWORD_MINUTES} minutes; tokens still work.")
            account = accounts.find(session, name)
        if account and account.password_hash and check_password_hash(account.password_hash, password):
            accounts.require_active(account)
            return account
        with store.write() as session:
            audit.record(session, accounts.ANONYMOUS, "failed-log-in", address)
            if account and account.password_hash:
                audit.record(session, accounts.ANONYMOUS, "wrong-password", name)
    raise Unauthorized("The name or the password is wrong. An organizer can set a new password.")


def change(
    store: Store, actor: Viewer, name: str, password: str, *, current: str, address: str, own_login: str | None = None
) -> None:
    """A team needs its current password, if it has one, so that a stolen token cannot be used to change it."""
    if name == accounts.BUNDLED:
        raise Invalid(f"The account {name} owns the bundled methods, and nobody logs in to it.")
    with store.read() as session:
        has_password = accounts.get(session, name).password_hash is not None
    if has_password and not actor.organizer:
        try:
            log_in(store, name, current, address=address)
        except Unauthorized:
            raise Unauthorized("The current password is wrong. An organizer can set a new one.") from None
    hashed = hash_of(password)
    with store.write() as session:
        account = accounts.get(session, name)
        account.password_hash = hashed
        accounts.end_sessions(session, account, but=own_login)
        audit.record(session, actor, "set-password", name)


def hash_of(password: str) -> str:
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise Invalid(f"A password has from {MIN_LENGTH} to {MAX_LENGTH} characters.")
    with _HASHING:
        return generate_password_hash(password)
