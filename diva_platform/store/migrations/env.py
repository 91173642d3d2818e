"""What Alembic runs for each of its commands."""

from typing import Literal

import sqlalchemy as sa
from alembic import context

from diva_platform.store.models import Base


def _render(kind: str, item: object, _context: object) -> str | Literal[False]:
    """Write plain column types into a migration, so that later changes to the models do not alter it."""
    if kind == "type" and isinstance(item, sa.TypeDecorator):
        return f"sa.{item.impl_instance!r}"
    if kind == "type" and isinstance(item, sa.Enum):
        return f"sa.String({item.length})"
    return False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=_render,
)
context.run_migrations()
