"""The tables."""

from diva_platform.store.models.accounts import Account, Token, AuditEntry
from diva_platform.store.models.base import Base, Files, Json
from diva_platform.store.models.catalog import Method, PinnedImage, MethodVersion, RegistrationStatus, Registration, TaskVersion
from diva_platform.store.models.competitions import Competition, Phase, Leaderboard, TeamStatus, Team
from diva_platform.store.models.datasets import Visibility, DatasetVersion, Split, Item, DatasetAccess
from diva_platform.store.models.runs import RunStatus, Purpose, Run, Worker, Signal, UNFINISHED
from diva_platform.store.models.submissions import SubmissionStatus, Submission, UploadedResult, ScoreStatus, Score, ItemResult, Standing, Batch

__all__ = ['Account', 'AuditEntry', 'Base', 'Batch', 'Competition', 'DatasetAccess', 'DatasetVersion', 'Files', 'Item', 'ItemResult', 'Json', 'Leaderboard', 'Method', 'MethodVersion', 'Phase', 'PinnedImage', 'Purpose', 'Registration', 'RegistrationStatus', 'Run', 'RunStatus', 'Score', 'ScoreStatus', 'Signal', 'Split', 'Standing', 'Submission', 'SubmissionStatus', 'TaskVersion', 'Team', 'TeamStatus', 'Token', 'UNFINISHED', 'UploadedResult', 'Visibility', 'Worker']
