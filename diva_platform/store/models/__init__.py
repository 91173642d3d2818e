"""The tables."""

from diva_platform.store.models.accounts import Account, AuditEntry, Token
from diva_platform.store.models.base import Base, Files, Json
from diva_platform.store.models.catalog import (
    Method,
    MethodVersion,
    PinnedImage,
    Registration,
    RegistrationStatus,
    TaskVersion,
)
from diva_platform.store.models.competitions import Competition, Leaderboard, Phase, Team, TeamStatus
from diva_platform.store.models.datasets import DatasetAccess, DatasetVersion, Item, Split, Visibility
from diva_platform.store.models.divaservices import Algorithm, CallJob, Collection, CollectionFile
from diva_platform.store.models.runs import UNFINISHED, Lane, Purpose, Run, RunStatus, Signal, Worker
from diva_platform.store.models.site import Drawing, LoginSession
from diva_platform.store.models.submissions import (
    Batch,
    BatchKind,
    IncomingEntry,
    ItemResult,
    Score,
    Scoring,
    ScoringStatus,
    Submission,
    SubmissionStatus,
    UploadedResult,
)

__all__ = [
    "UNFINISHED",
    "Account",
    "Algorithm",
    "AuditEntry",
    "Base",
    "Batch",
    "BatchKind",
    "CallJob",
    "Collection",
    "CollectionFile",
    "Competition",
    "DatasetAccess",
    "DatasetVersion",
    "Drawing",
    "Files",
    "IncomingEntry",
    "Item",
    "ItemResult",
    "Json",
    "Lane",
    "Leaderboard",
    "LoginSession",
    "Method",
    "MethodVersion",
    "Phase",
    "PinnedImage",
    "Purpose",
    "Registration",
    "RegistrationStatus",
    "Run",
    "RunStatus",
    "Score",
    "Scoring",
    "ScoringStatus",
    "Signal",
    "Split",
    "Submission",
    "SubmissionStatus",
    "TaskVersion",
    "Team",
    "TeamStatus",
    "Token",
    "UploadedResult",
    "Visibility",
    "Worker",
]
