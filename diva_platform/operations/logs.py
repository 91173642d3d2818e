"""The log: one JSON object a line on standard error, with secrets taken out."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from urllib.parse import unquote, urlsplit

from diva_platform.errors import Invalid
from diva_platform.settings import Settings

HIDDEN = "[hidden]"
# In each pattern, the text in the group is kept and the rest of the match is hidden.
_SECRETS = re.compile(
    r"""(://[^\s:/@]*:)\S{1,256}(?=@(?!sha256:))
      | (\b(?:Bearer|Basic)\ )[\w.~+/=-]{16,}
      | ((?:api_key|token|password|secret|signature|credential)(?:=|['"]:\ ?['"]))[^\s&'"]+
      | (\bdiva_)[\w-]{43}(?![\w-])
      | (\[parameters:\ ).*""",
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_VARIABLES = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "PGPASSWORD")
# Hiding a shorter secret would also hide ordinary words.
_SHORTEST_SECRET = 8


def redact(text: str) -> str:
    return _SECRETS.sub(lambda found: f"{found[found.lastindex or 0]}{HIDDEN}", text)


class JsonLines(logging.Formatter):
    """A record's `extra={"fields": {...}}` become keys of its line."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        known = [os.environ.get(name) for name in _SECRET_VARIABLES]
        known += [unquote(urlsplit(url).password or "") for url in (settings.database_url, settings.blob_url)]
        known += [entry.partition("=")[2].partition(":")[2] for entry in settings.registry_logins]
        self._known = [secret for secret in known if secret and len(secret) >= _SHORTEST_SECRET]

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps({key: self._clean(text) if isinstance(text, str) else text for key, text in entry.items()})

    def _clean(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, HIDDEN)
        return redact(text)


def configure(settings: Settings) -> None:
    level = logging.getLevelNamesMapping().get(settings.log_level.upper())
    if level is None:
        raise Invalid(f"DIVA_LOG_LEVEL={settings.log_level!r}: choose debug, info, warning or error.")
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(settings))
    # At their lower levels, libraries write whole requests and statements.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("diva_platform").setLevel(level)
    logging.captureWarnings(True)
    # These two would otherwise write plain text through handlers of their own.
    for name in ("gunicorn.error", "dbos"):
        library = logging.getLogger(name)
        library.handlers, library.propagate = [handler], False
