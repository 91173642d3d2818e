"""What a competition's archive holds: what is public, and what its organizer may read and has asked for."""

from dataclasses import replace

from diva_platform.accounts import ANONYMOUS, Viewer
from diva_platform.errors import Conflict
from diva_platform.files.archive_format import ArchiveOptions
from diva_platform.policy.datasets import has_dataset_access, reads_split
from diva_platform.policy.methods import sees_inside
from diva_platform.policy.submissions import sees_description, sees_entered_method
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, MethodVersion, Split, Submission, Visibility


class ArchivePolicy:
    """`organizer` is one of the competition's."""

    def __init__(self, organizer: Viewer, competition: Competition, options: ArchiveOptions) -> None:
        if competition.draft and not options.unreleased:
            raise Conflict(f"{competition.name} is a draft, so nothing of it is public. Ask for unreleased phases too.")
        self.organizer, self.options = organizer, options
        # For whom the leaderboards are made. It is no organizer of the whole server, and owns no method.
        self.reader = replace(ANONYMOUS, competitions=frozenset([competition.id])) if options.unreleased else ANONYMOUS

    def holds_item_scores(self, session: Session, split: Split) -> bool:
        return split.visibility is Visibility.PUBLIC or self.holds_predictions(session, split)

    def holds_predictions(self, session: Session, split: Split) -> bool:
        """A prediction may quote its page, so the dataset's terms cover it too."""
        is_asked_for = self.options.predictions or self.options.hidden_items
        return is_asked_for and self._holds(session, split, is_asked_for=self.options.hidden_items)

    def holds_truth(self, session: Session, split: Split) -> bool:
        return self._holds(session, split, is_asked_for=self.options.truth)

    def holds_patterns(self, session: Session, split: Split) -> bool:
        """A pattern may name the items of any split of its dataset."""
        is_all_public = all(_is_open_to_all(session, one) for one in split.dataset.splits)
        return is_all_public or (self.options.hidden_items and self.holds_predictions(session, split))

    def holds_description(self, submission: Submission) -> bool:
        return sees_description(ANONYMOUS, submission)

    def holds_digest(self, submission: Submission) -> bool:
        return sees_entered_method(self.organizer if self.options.private_digests else ANONYMOUS, submission)

    def holds_inside(self, evaluator: MethodVersion) -> bool:
        return sees_inside(ANONYMOUS, evaluator.method)

    def holds_evaluator_digest(self, evaluator: MethodVersion) -> bool:
        """Not even an organizer of the whole server opens a colleague's evaluator this way."""
        is_own = evaluator.added_by_id == self.organizer.id
        viewer = self.organizer if self.options.private_digests and is_own else ANONYMOUS
        return sees_inside(viewer, evaluator.method)

    def _holds(self, session: Session, split: Split, *, is_asked_for: bool) -> bool:
        return _is_open_to_all(session, split) or (is_asked_for and reads_split(session, self.organizer, split))


def _is_open_to_all(session: Session, split: Split) -> bool:
    return split.visibility is Visibility.PUBLIC and has_dataset_access(session, ANONYMOUS, split.dataset)
