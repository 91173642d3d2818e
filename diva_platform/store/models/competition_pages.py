"""What a competition's page shows beside its manifest."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from diva_platform.store.blobs import StoredFile
from diva_platform.store.models.base import Base, Created, RandomId


class NewsItem(Base):
    __tablename__ = "news_items"

    id: Mapped[RandomId]
    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id", ondelete="CASCADE"), index=True)
    title: Mapped[str]
    text: Mapped[str]
    created_at: Mapped[Created]
    edited_at: Mapped[datetime | None]


class SeenNewsItem(Base):
    __tablename__ = "seen_news_items"

    item_id: Mapped[str] = mapped_column(ForeignKey("news_items.id", ondelete="CASCADE"), primary_key=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), primary_key=True, index=True)


class PageImage(Base):
    __tablename__ = "page_images"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    # Its own name ends as its content demands, whatever `name` ends in.
    file: Mapped[StoredFile]
    added_by_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
