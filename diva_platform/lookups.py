"""Finds what an address names, and asks the policy. What the viewer may not see is refused as if it did not exist."""

import sqlalchemy as sa

from diva_platform import accounts, datasets, policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import call_quotas, methods
from diva_platform.catalog.books import progress
from diva_platform.competitions import item_results, phases, submissions
from diva_platform.errors import Forbidden, NotFound
from diva_platform.runs import queueing
from diva_platform.store.database import Session
from diva_platform.store.models import (
    UNFINISHED,
    Book,
    Competition,
    DatasetVersion,
    Item,
    ItemResult,
    Json,
    Method,
    MethodVersion,
    Purpose,
    Run,
    Scoring,
    Split,
    Submission,
)


def visible_method(session: Session, who: Viewer, owner: str | None, name: str) -> Method:
    """With no owner, it finds an evaluator."""
    method = methods.find(session, owner or accounts.BUNDLED, name, evaluator=owner is None)
    if method is None or not policy.sees_method(who, method):
        raise methods.not_found(f"{owner}/{name}" if owner else name)
    return method


def callable_version(session: Session, who: Viewer, owner: str | None, name: str, number: int | None) -> MethodVersion:
    version = methods.version_of(visible_method(session, who, owner, name), number)
    policy.require_steps_callable(session, version)
    return version


def own_method(session: Session, who: Viewer, owner: str, name: str) -> Method:
    policy.require_account(who)
    method = visible_method(session, who, owner, name)
    if not policy.acts_for(who, method.owner_id):
        raise Forbidden(f"Only {owner} may change {method.full_name}.")
    return method


def visible_run(session: Session, who: Viewer, run_id: str) -> Run:
    policy.require_caller(who, session.store.settings)
    run = queueing.get(session, run_id)
    if not policy.sees_run(session, who, run):
        raise queueing.not_found(run_id)
    return run


def listed_runs(session: Session, who: Viewer, wanted: Json) -> sa.Select[Run]:
    """`wanted` has the key `all`, and may have `account`, `purpose`, `status` and `in_book`."""
    query = sa.select(Run).where(Run.parent_id.is_(None)).order_by(Run.created_at.desc())
    if wanted["all"] or "account" in wanted:
        policy.require_organizer(who, "list the runs of others")
    else:
        query = query.where(Run.account_id == policy.require_account(who), Run.purpose == Purpose.CALL)
    if "account" in wanted:
        query = query.where(Run.account_id == accounts.get(session, wanted["account"]).id)
    if "purpose" in wanted:
        query = query.where(Run.purpose == wanted["purpose"])
    if status := wanted.get("status"):
        query = query.where(Run.status.in_(UNFINISHED if status == "unfinished" else [status]))
    if "in_book" in wanted:
        query = query.where(call_quotas.is_page() if wanted["in_book"] else ~call_quotas.is_page())
    return query


def visible_book(session: Session, who: Viewer, book_id: str) -> Book:
    policy.require_caller(who, session.store.settings)
    if not policy.sees_book(who, book := progress.get(session, book_id)):
        raise progress.not_found(book_id)
    return book


def listed_books(session: Session, who: Viewer, status: str | None = None) -> sa.Select[Book]:
    """The viewer's own. `status` is `unfinished` or `finished`."""
    query = sa.select(Book).where(Book.account_id == policy.require_account(who), Book.is_whole)
    if status:
        query = query.where(progress.is_unfinished() if status == "unfinished" else ~progress.is_unfinished())
    return query.order_by(Book.created_at.desc())


def visible_dataset(session: Session, who: Viewer, name: str, version: int | None = None) -> DatasetVersion:
    return datasets.get(session, name, version, among=policy.visible_datasets(who))


def own_dataset(session: Session, who: Viewer, name: str, act: str) -> DatasetVersion:
    policy.require_account(who)
    if not policy.owns_dataset(session, who, dataset := visible_dataset(session, who, name)):
        raise Forbidden(f"Only the owner of the dataset {name} may {act}.")
    return dataset


def visible_split(session: Session, who: Viewer, name: str, version: int | None, split: str) -> Split:
    found = datasets.split_of(visible_dataset(session, who, name, version), split)
    if not policy.sees_item_names(session, who, found):
        raise Forbidden(f"The split {split} is hidden.")
    policy.require_dataset_access(session, who, found.dataset)
    return found


def visible_competition(session: Session, who: Viewer, name: str) -> Competition:
    if not policy.sees_competition(who, competition := phases.get_competition(session, name)):
        raise phases.not_found(name)
    return competition


def organized_competition(session: Session, who: Viewer, name: str, act: str) -> Competition:
    policy.require_account(who)
    policy.require_organizer_of(who, competition := visible_competition(session, who, name), act)
    return competition


def organized_submission(session: Session, who: Viewer, competition: str, submission_id: str, act: str) -> Submission:
    organized_competition(session, who, competition, act)
    return visible_submission(session, who, competition, submission_id)


def visible_submission(session: Session, who: Viewer, competition: str, submission_id: str) -> Submission:
    submission = submissions.get(session, submission_id)
    if submission.leaderboard.phase.competition.name != competition or not policy.sees_submission(who, submission):
        raise submissions.not_found(submission_id)
    return submission


def scoring_with_items(session: Session, who: Viewer, competition: str, submission_id: str) -> Scoring:
    """Returns the scoring that is shown for a submission, if the viewer may see its items."""
    scoring = visible_submission(session, who, competition, submission_id).shown_scoring
    if scoring is None:
        raise NotFound("This submission has not been run yet.")
    if not policy.sees_items(who, scoring):
        raise Forbidden("Single items are shown only for a public split, once its results are released.")
    return scoring


def visible_result(
    session: Session, who: Viewer, name: str, submission_id: str, item: str
) -> tuple[Scoring, ItemResult]:
    scoring = scoring_with_items(session, who, name, submission_id)
    if result := session.scalar(item_results.of_scoring(scoring).where(Item.name == item)):
        return scoring, result
    raise NotFound(f"This submission has no item {item!r}.")
