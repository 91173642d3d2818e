"""Results that are sent item by item. This begins such a submission, and `competitions/online.py` takes the answers."""

import sqlalchemy as sa
from marshmallow.fields import Boolean

from diva_platform.competitions import statuses
from diva_platform.competitions.ways.base import NAME, Entry
from diva_platform.competitions.ways.results import require_file_outputs
from diva_platform.manifests.model import Way
from diva_platform.store.database import Session
from diva_platform.store.models import Split, Submission, SubmissionStatus


class OnlineEntry(Entry):
    way, key = Way.ONLINE, "online"
    fields = NAME | {
        "online": Boolean(metadata={"description": "Begin or resume a submission that is sent item by item."})
    }
    runs_method, tried_at_once, item_by_item = False, False, True

    @classmethod
    def warning(cls, split: Split) -> str | None:
        return f"is online: entrants will see the inputs of {split.name}."

    def unfinished(self, session: Session) -> Submission | None:
        """A client that crashed goes on where it stopped."""
        own = sa.select(Submission).filter_by(leaderboard_id=self.leaderboard.id, account_id=self.team.id)
        return session.scalar(own.where(Submission.status == SubmissionStatus.RECEIVING))

    def check(self, session: Session) -> None:
        self.request.policy.require_dataset_access(session, self.actor, self.leaderboard.split.dataset)
        require_file_outputs(self.leaderboard.task.manifest)
        self.name = self.body.get("name") or "online"

    def record(self, session: Session, submission: Submission) -> None:
        statuses.change(submission, statuses.Event.BEGIN_ONLINE)
