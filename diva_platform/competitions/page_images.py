"""The images that a competition's description, rules and news show. Whoever sees the competition sees them."""

from itertools import count
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.datasets import hosted_files
from diva_platform.errors import Invalid, NotFound, TooLarge, TooMany
from diva_platform.files import formats
from diva_platform.settings import MEGABYTE
from diva_platform.store import audit
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Competition, PageImage

MAX_MB = 5
MAX_PER_COMPETITION = 100
# Every browser shows these, and none runs a script in them.
_FORMATS = ("png", "jpg", "gif", "webp")


def of_competition(competition: Competition) -> sa.Select[PageImage]:
    return sa.select(PageImage).where(PageImage.competition_id == competition.id).order_by(PageImage.name)


def names(session: Session, competition: Competition) -> set[str]:
    return {image.name for image in session.scalars(of_competition(competition))}


def get(session: Session, competition: Competition, name: str) -> PageImage:
    if image := session.get(PageImage, (competition.id, name)):
        return image
    raise NotFound(f"The competition {competition.name} has no image {name!r}.")


def store_file(store: Store, actor: Viewer, name: str, path: Path) -> tuple[str, StoredFile]:
    """Returns the image's name and its file. The file is named, and so served, by what its first bytes prove."""
    if (size := path.stat().st_size) > MAX_MB * MEGABYTE:
        raise TooLarge(f"An image may have {MAX_MB} MB, and {name} has {size / MEGABYTE:.3g}. Scale it down.")
    if (kind := formats.format_by_content(path)) not in _FORMATS:
        found = f"a {kind.upper()} file" if kind else "none of these" if size else "empty"
        raise Invalid(f"An image must be a PNG, JPEG, GIF or WebP file, and {name} is {found}. Save it as a PNG.")
    name = formats.safe_name(name, f"image.{kind}")
    return name, hosted_files.put(store, actor, [(f"{PurePosixPath(name).stem}.{kind}", path)])[0]


def add(
    session: Session, actor: Viewer, competition: Competition, name: str, file: StoredFile, *, replace: bool
) -> PageImage:
    """Without `replace`, another image of the same name is kept, and this one gets a number."""
    existing = {image.name: image for image in session.scalars(of_competition(competition))}
    path, numbers = PurePosixPath(name), count(2)
    while image := existing.get(name):
        if image.file["sha256"] == file["sha256"]:
            return image
        if replace:
            break
        name = f"{path.stem}-{next(numbers)}{path.suffix}"
    if not image and len(existing) >= MAX_PER_COMPETITION:
        raise TooMany(f"A competition may have {MAX_PER_COMPETITION} images. Delete one that it no longer shows.")
    action = "replace-image" if image else "add-image"
    audit.record(session, actor, action, competition.name, competition_id=competition.id, image=name)
    return session.merge(PageImage(competition_id=competition.id, name=name, file=file, added_by_id=actor.id))


def delete(session: Session, actor: Viewer, competition: Competition, name: str) -> None:
    session.delete(get(session, competition, name))
    audit.record(session, actor, "delete-image", competition.name, competition_id=competition.id, image=name)
