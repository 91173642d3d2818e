"""The planted strings, and who may read each, and from when. This is docs/visibility.md, said without the policy."""

import io
import zipfile
from dataclasses import dataclass
from enum import IntEnum

ORGANIZER, TEAM, RIVAL, ANONYMOUS = "organizer", "team", "rival", "anonymous"
# It runs competitions of its own, and takes part in the organizer's.
HOST = "host"


class Stage(IntEnum):
    """Of the phase on the hidden split."""

    UNRELEASED = 0
    RELEASED = 1
    CLOSED = 2


@dataclass(frozen=True)
class Secret:
    text: str
    # The role that may read it beside organizers.
    owner: str | None = None
    # From when anyone may.
    public_at: Stage | None = None

    def is_for(self, role, stage):
        return role in (ORGANIZER, self.owner) or (self.public_at is not None and stage >= self.public_at)


PLANTED = []


def _plant(text, **audience):
    PLANTED.append(Secret(text, **audience))
    return text


# Lower-case letters alone, which no escaping or naming rule changes. None is part of another.
HIDDEN_INPUT = _plant("zqinput")
HIDDEN_PAGE = _plant("zqpage")
HIDDEN_FILE_NAME = _plant("zqfilename")
HIDDEN_ITEM = _plant("zqitem")
HIDDEN_TRUTH = _plant("zqtruth")
EVALUATOR_WARNING = _plant("zqwarning")
EVALUATOR_ERROR = _plant("zqerror")
UPLOADED_FOR_TEAM = _plant("zquploaded")
LINK_FOR_TEAM = _plant("zqshared")
UNAPPROVED_INPUT = _plant("zqunapproved")

HIDDEN_SCORE = _plant("739182645", public_at=Stage.RELEASED)
HIDDEN_GROUP = _plant("zqgroup", public_at=Stage.CLOSED)
HIDDEN_CLASS = _plant("zqclass", public_at=Stage.CLOSED)

HOSTS_ITEM = _plant("zqhosted", owner=HOST)
HOSTS_TRUTH = _plant("zqanswer", owner=HOST)
DRAFT = _plant("zqdraft", owner=HOST)

CLOSED_IMAGE = _plant("zqimage", owner=TEAM)
CLOSED_COMMAND = _plant("zqcommand", owner=TEAM)
CLOSED_ENVIRONMENT = _plant("zqenvironment", owner=TEAM)
CLOSED_LOG = _plant("zqlog", owner=TEAM)
PRIVATE_DESCRIPTION = _plant("zqdescription", owner=TEAM)
PRACTICE_RESULT = _plant("zqpractice", owner=TEAM)
LINK_TOKEN = _plant("zqlink", owner=TEAM)
CONTACT = _plant("zqcontact", owner=TEAM)
NOTE = _plant("zqnote", owner=TEAM)
DISQUALIFICATION = _plant("zqreason", owner=TEAM)

CALLERS_UPLOAD = _plant("zqsent", owner=RIVAL)
CALLERS_FILE_NAME = _plant("zqscan", owner=RIVAL)
CALLERS_COLLECTION = _plant("zqcollection", owner=RIVAL)


def text_of(content):
    """With the names and the contents of a ZIP's members."""
    text = content.decode("latin-1").lower()
    if not content.startswith(b"PK\3\4"):
        return text
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return "\n".join([text, *(text_of(archive.read(member)) for member in archive.infolist())])
