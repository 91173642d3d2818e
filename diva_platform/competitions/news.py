"""A competition's dated news, and which account has been shown which item."""

from collections.abc import Collection

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.errors import Invalid, NotFound, TooMany
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, NewsItem, SeenNewsItem

MAX_PER_COMPETITION = 500
MAX_TEXT_CHARACTERS = 20_000


def newest_first(competition: Competition) -> sa.Select[NewsItem]:
    own = sa.select(NewsItem).where(NewsItem.competition_id == competition.id)
    return own.order_by(NewsItem.created_at.desc(), NewsItem.id)


def unseen(competition: Competition, account_id: int) -> sa.Select[NewsItem]:
    is_seen = sa.exists().where(SeenNewsItem.item_id == NewsItem.id, SeenNewsItem.account_id == account_id)
    return newest_first(competition).where(~is_seen)


def mark_seen(session: Session, competition: Competition, account_id: int, ids: Collection[str]) -> None:
    """An unknown id is passed over, since its item may just have been deleted."""
    found = session.scalars(unseen(competition, account_id).where(NewsItem.id.in_(ids)).with_only_columns(NewsItem.id))
    session.add_all([SeenNewsItem(item_id=item_id, account_id=account_id) for item_id in found])


def get(session: Session, competition: Competition, item_id: str) -> NewsItem:
    if item := session.scalar(newest_first(competition).where(NewsItem.id == item_id)):
        return item
    raise NotFound(f"The competition {competition.name} has no news item {item_id!r}.")


def post(session: Session, actor: Viewer, competition: Competition, title: str, text: str) -> NewsItem:
    counting = newest_first(competition).order_by(None).with_only_columns(sa.func.count(NewsItem.id))
    if session.execute(counting).scalar_one() >= MAX_PER_COMPETITION:
        raise TooMany(f"A competition may have {MAX_PER_COMPETITION} news items. Delete an old one.")
    session.add(item := NewsItem(competition_id=competition.id, title=_one_line(title), text=text))
    session.flush()
    _record(session, actor, "post-news", competition, item)
    return item


def edit(
    session: Session,
    actor: Viewer,
    competition: Competition,
    item_id: str,
    title: str | None = None,
    text: str | None = None,
) -> NewsItem:
    """The item keeps its date, and is not shown again to those who have seen it."""
    item = get(session, competition, item_id)
    wanted = {"title": item.title if title is None else _one_line(title), "text": item.text if text is None else text}
    if before := {f"former_{key}": getattr(item, key) for key in wanted if getattr(item, key) != wanted[key]}:
        item.title, item.text, item.edited_at = wanted["title"], wanted["text"], clock.now()
        _record(session, actor, "edit-news", competition, item, **before)
    return item


def delete(session: Session, actor: Viewer, competition: Competition, item_id: str) -> None:
    session.delete(item := get(session, competition, item_id))
    _record(session, actor, "delete-news", competition, item, text=item.text)


def _one_line(title: str) -> str:
    if not title.strip():
        raise Invalid("Give the news a title.")
    return " ".join(title.split())


def _record(
    session: Session, actor: Viewer, action: str, competition: Competition, item: NewsItem, **details: object
) -> None:
    details = {"item": item.id, "title": item.title} | details
    audit.record(session, actor, action, competition.name, competition_id=competition.id, **details)
