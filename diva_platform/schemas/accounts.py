from diva_platform.schemas.base import PagedSchema, ReplySchema, boolean, list_of, map_of, one_of, string, time
from diva_platform.store.models import Json

_DETAIL: list[Json] = [
    *({"type": name} for name in ("string", "integer", "boolean")),
    {"type": "array", "items": {"type": "string"}},
    {"type": "object", "additionalProperties": {"type": "integer"}},
]


class CallerSchema(ReplySchema):
    name = string()
    organizer = boolean("Whether it organizes every competition on the server.")
    host = boolean("Whether it may add and run competitions of its own.")


class AccountSchema(CallerSchema):
    suspended = boolean(source="is_suspended")
    created_at = time()


class AccountWithTokenSchema(AccountSchema):
    token = string("It is shown only this once.")


class AccountPageSchema(PagedSchema):
    accounts = list_of(AccountSchema)


class AuditEntrySchema(ReplySchema):
    at = time()
    actor = string()
    action = string()
    subject = string("The name or id of what was acted on.")
    details = map_of(one_of(_DETAIL), "Each action has its own keys.")


class AuditPageSchema(PagedSchema):
    entries = list_of(AuditEntrySchema)
