import sqlalchemy as sa
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform import accounts, policy
from diva_platform.accounts import passwords
from diva_platform.api.context import client_address, login_session_id, store, viewer
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import suspension
from diva_platform.lookups import organized_competition
from diva_platform.schemas.accounts import (
    AccountPageSchema,
    AccountSchema,
    AccountWithTokenSchema,
    AuditEntrySchema,
    AuditPageSchema,
)
from diva_platform.store import audit
from diva_platform.store.models import Account, AuditEntry, Json

routes = Blueprint("accounts", __name__, url_prefix="/api", description="Accounts, their tokens, and who did what.")


class CredentialsSchema(Schema):
    name = text(required=True)
    password = text(passwords.MAX_LENGTH, required=True)


class NewAccountSchema(Schema):
    name = text(required=True)
    organizer = fields.Boolean(load_default=False, metadata={"description": "Of every competition on the server."})
    host = fields.Boolean(load_default=False, metadata={"description": "It may add and run its own competitions."})


class HostSchema(Schema):
    host = fields.Boolean(required=True)


class PasswordSchema(Schema):
    password = text(passwords.MAX_LENGTH, required=True)
    current_password = text(passwords.MAX_LENGTH, load_default="")


class SuspensionSchema(Schema):
    reason = text(2000, load_default="", metadata={"description": "For the audit log."})


class AuditQuerySchema(PageSchema):
    actor = text(load_default=None)
    action = text(load_default=None)
    subject = text(load_default=None)
    competition = text(load_default=None)


@routes.post("/signup")
@routes.arguments(CredentialsSchema)
@routes.response(201, AccountWithTokenSchema)
def sign_up(body: Json) -> Json:
    """Make yourself an account, and get its first token."""
    return _with_new_token(passwords.sign_up(store(), body["name"], body["password"]))


@routes.post("/tokens")
@routes.arguments(CredentialsSchema)
@routes.response(201, AccountWithTokenSchema)
def log_in(body: Json) -> Json:
    """Get one more token, for your password."""
    return _with_new_token(passwords.log_in(store(), body["name"], body["password"], address=client_address()))


@routes.post("/accounts")
@routes.arguments(NewAccountSchema)
@routes.response(201, AccountWithTokenSchema)
def add_account(body: Json) -> Json:
    """Make an account for someone else, and get its token."""
    policy.require_organizer(who := viewer(), "make an account for someone else")
    with store().write() as session:
        account = accounts.add(session, who, body["name"], organizer=body["organizer"], host=body["host"])
        return AccountWithTokenSchema.of(account, token=accounts.issue_token(session, account))


@routes.get("/accounts")
@routes.arguments(PageSchema, location="query")
@routes.response(200, AccountPageSchema)
def list_accounts(paging: Json) -> Json:
    """All accounts, by name."""
    policy.require_organizer(viewer(), "list accounts")
    with store().read() as session:
        return paged(session, "accounts", sa.select(Account).order_by(Account.name), paging, AccountSchema.of)


@routes.post("/accounts/<account>/replace-token")
@routes.response(200, AccountWithTokenSchema)
def replace_token(account: str) -> Json:
    """End all of an account's tokens, and get a new one."""
    policy.require_named(who := viewer(), account, "replace its tokens")
    with store().write() as session:
        found = accounts.get(session, account)
        token = accounts.replace_tokens(session, who, found, own_login=login_session_id())
        return AccountWithTokenSchema.of(found, token=token)


@routes.put("/accounts/<account>/password")
@routes.arguments(PasswordSchema)
@routes.response(200, AccountSchema)
def set_password(body: Json, account: str) -> Json:
    """Set a password. A team that has one must give it too."""
    policy.require_named(who := viewer(), account, "set its password")
    new, current = body["password"], body["current_password"]
    passwords.change(
        store(), who, account, new, current=current, address=client_address(), own_login=login_session_id()
    )
    with store().read() as session:
        return AccountSchema.of(accounts.get(session, account))


@routes.put("/accounts/<account>/host")
@routes.arguments(HostSchema)
@routes.response(200, AccountSchema)
def set_host(body: Json, account: str) -> Json:
    """Let an account add its own datasets, tasks, evaluators and competitions, or stop that."""
    policy.require_organizer(who := viewer(), "make a host")
    with store().write() as session:
        accounts.set_host(session, who, found := accounts.get(session, account), host=body["host"])
        return AccountSchema.of(found)


@routes.post("/accounts/<account>/suspend")
@routes.arguments(SuspensionSchema, required=False)
@routes.response(200, AccountSchema)
def suspend_account(body: Json, account: str) -> Json:
    """Lock an account out, and end its runs, pulls and trials."""
    policy.require_organizer(who := viewer(), "suspend an account")
    with store().write() as session:
        suspension.suspend(session, who, found := accounts.get(session, account), body["reason"])
        return AccountSchema.of(found)


@routes.post("/accounts/<account>/reinstate")
@routes.response(200, AccountSchema)
def reinstate_account(account: str) -> Json:
    """End a suspension."""
    policy.require_organizer(who := viewer(), "reinstate an account")
    with store().write() as session:
        suspension.reinstate(session, who, found := accounts.get(session, account))
        return AccountSchema.of(found)


@routes.get("/audit")
@routes.arguments(AuditQuerySchema, location="query")
@routes.response(200, AuditPageSchema)
def list_audit_entries(wanted: Json) -> Json:
    """Who did what, newest first. A host gets its own acts, and those in its competitions."""
    policy.require_account(who := viewer())
    query = audit.search(actor=wanted["actor"], action=wanted["action"], subject=wanted["subject"])
    query = query.where(policy.readable_audit_entries(who))
    with store().read() as session:
        if wanted["competition"]:
            competition = organized_competition(session, who, wanted["competition"], "read its audit log")
            query = query.where(AuditEntry.competition_id == competition.id)
        return paged(session, "entries", query, wanted, AuditEntrySchema.of)


def _with_new_token(account: Account) -> Json:
    with store().write() as session:
        return AccountWithTokenSchema.of(account, token=accounts.issue_token(session, account))
