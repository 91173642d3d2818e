"""What every way of taking part declares and does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from marshmallow.fields import Field

from diva_platform.accounts import Viewer
from diva_platform.catalog import entry_limits
from diva_platform.catalog.calls import Upload
from diva_platform.competitions.rules import RequestTime
from diva_platform.errors import TooLarge
from diva_platform.manifests.fields import text
from diva_platform.manifests.model import Way
from diva_platform.runs.machine import Machine
from diva_platform.settings import MEGABYTE, Settings
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Account,
    Competition,
    DatasetVersion,
    Json,
    Leaderboard,
    Method,
    MethodVersion,
    Split,
    Submission,
)

Fields = dict[str, Field[Any]]
NAME: Fields = {"name": text(100, "By default, the image's or the file's. A method's is written like my-net.")}


class Policy(Protocol):
    """The questions that ways ask of `diva_platform.policy`, which lies above this package and is handed in."""

    def sees_method(self, viewer: Viewer, method: Method) -> bool: ...
    def require_organizer_of(self, viewer: Viewer, competition: Competition, act: str) -> None: ...
    def may_enter(self, session: Session, owner_id: int, version: MethodVersion) -> bool: ...
    def require_dataset_access(self, session: Session, viewer: Viewer, dataset: DatasetVersion) -> None: ...
    def downloadable_files(self, session: Session, viewer: Viewer, split: Split) -> set[str] | None: ...


@dataclass(frozen=True)
class Request:
    actor: Viewer
    body: Json
    files: Mapping[str, Sequence[Upload]]
    time: RequestTime
    policy: Policy


@dataclass(frozen=True)
class Place:
    """For whom an entry is made, and where."""

    team: Account
    # As `Submission.owner`.
    owner: Account
    leaderboard: Leaderboard


class Entry:
    """A request that is to become a submission. `entering.enter` calls `check`, `store_files` and `record`."""

    # The name under which a phase allows it, and under which its submissions are shown.
    way: Way
    # The request field that chooses this class. With a `file_description` it is a file or a link, else one of `fields`.
    key: ClassVar[str]
    file_description: ClassVar = ""
    # The fields that it takes, beside those of every entry.
    fields: ClassVar[Fields]
    # Its upload may be as large as an image.
    is_large: ClassVar = False
    # Once it is accepted, its upload counts among its team's images, and not among its other files.
    uploads_image: ClassVar = False
    # The platform tries and runs a method. Otherwise the team sends outputs, and their problems name items.
    runs_method: ClassVar = True
    # The split must have the task's inputs, and not only the truth.
    needs_inputs: ClassVar = True
    # The team is shown the inputs, and answers them one by one.
    item_by_item: ClassVar = False
    # Its trial starts in the transaction that records it. Otherwise a job, or the last answer, takes it further.
    tried_at_once: ClassVar = True
    # An organizer may use it in a phase that does not list it.
    open_to_organizers: ClassVar = False

    # The submission's name, and what it adds to its owner's storage. Set them before `record`.
    name: str
    stored_bytes = 0

    def __init__(self, machine: Machine, request: Request, place: Place) -> None:
        self.machine, self.request = machine, request
        self.team, self.owner, self.leaderboard = place.team, place.owner, place.leaderboard
        self.store, self.actor, self.body = machine.store, request.actor, request.body
        self.is_by_organizer = self.actor.organizes(competition_id := self.leaderboard.phase.competition_id)
        self.is_on_behalf = self.is_by_organizer and self.actor.team_in(competition_id) != self.team.id

    @property
    def upload(self) -> Upload:
        return self.request.files[self.key][0]

    @classmethod
    def warning(cls, split: Split) -> str | None:
        """What an organizer is told of a phase that takes this way on that split."""
        return None

    @classmethod
    def check_size(cls, settings: Settings, size: int) -> None:
        """Of a file that comes by link or in pieces. It may be as large as in a form."""
        limit = max(settings.max_upload_mb * MEGABYTE, settings.max_image_bytes if cls.is_large else 0)
        if size > limit:
            raise TooLarge(f"The file is larger than the limit of {limit / MEGABYTE:g} MB for `{cls.key}`.")

    @classmethod
    def check_storage_ahead(cls, session: Session, owner: Account, size: int) -> None:
        """Before such a file arrives. An image has limits of its own, so it needs no room here."""
        entry_limits.check_storage(session, owner, 0 if cls.uploads_image else size)

    def matches(self, session: Session) -> bool:
        return bool((self.request.files if self.file_description else self.body).get(self.key))

    def unfinished(self, session: Session) -> Submission | None:
        """An earlier submission that this request resumes, in place of making a new one."""
        return None

    def check_sandbox(self, session: Session) -> None:
        """Refuse the code that it brings, if no worker would start it. An entry that is recorded waits instead."""

    def check(self, session: Session) -> None:
        """Refuse what can be refused at once, and read what the later steps need. The session is for reading.

        It is also called before a file has come by link or in pieces, so it must not look into the file.
        """

    def store_files(self) -> None:
        """Do the slow work: pulling, unpacking and storing. No connection to the database is held meanwhile."""

    def record(self, session: Session, submission: Submission) -> None:
        """Add what it brought to the new submission. Every other writer waits meanwhile, so this must be short."""

    def check_storage(self, incoming_bytes: int) -> None:
        """Call it in `store_files`, before storing that much."""
        if not self.actor.organizer:
            with self.store.read() as session:
                entry_limits.check_storage(session, self.owner, incoming_bytes)
