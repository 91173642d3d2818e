from diva_platform.serializers.common import moment
from diva_platform.store.models import Account, AuditEntry, Json


def account(shown: Account) -> Json:
    return {
        "name": shown.name,
        "organizer": shown.organizer,
        "suspended": shown.suspended_at is not None,
        "created_at": moment(shown.created_at),
    }


def audit_entry(shown: AuditEntry) -> Json:
    """For organizers only."""
    return {
        "at": moment(shown.at),
        "actor": shown.actor,
        "action": shown.action,
        "subject": shown.subject,
        "details": shown.details,
    }
