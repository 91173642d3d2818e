"""The database tables. Every name that is imported here is exported."""

# ruff: noqa: F401
# mypy: implicit-reexport

from diva_platform.store.models.accounts import Account, AddedVersion, AuditEntry, IdempotencyKey, Token
from diva_platform.store.models.base import Base, Files, Json
from diva_platform.store.models.books import Book, BookPage, PageStep, SourceKind
from diva_platform.store.models.catalog import (
    Accelerator,
    Method,
    MethodVersion,
    PinnedImage,
    Registration,
    RegistrationStatus,
    TaskVersion,
)
from diva_platform.store.models.competition_pages import NewsItem, PageImage, SeenNewsItem
from diva_platform.store.models.competitions import Competition, CompetitionOrganizer, Leaderboard, Phase
from diva_platform.store.models.datasets import (
    DatasetAccess,
    DatasetVersion,
    FolderPart,
    HostedFile,
    Item,
    Split,
    Visibility,
)
from diva_platform.store.models.divaservices import Algorithm, CallJob, Collection, CollectionFile
from diva_platform.store.models.runs import UNFINISHED, Lane, ProofStatus, Purpose, Run, RunStatus, Signal, Worker
from diva_platform.store.models.site import Drawing, LoginSession
from diva_platform.store.models.submissions import (
    Batch,
    BatchKind,
    EntryFile,
    IncomingEntry,
    ItemResult,
    Note,
    ResultsIndex,
    Score,
    Scoring,
    ScoringStatus,
    Submission,
    SubmissionStatus,
    UploadedResult,
)
from diva_platform.store.models.teams import Team, Teammate, TeamStatus
from diva_platform.store.models.uploads import ResumableUpload, UploadPiece
