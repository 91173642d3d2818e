"""Takes unused images off this machine's engine, which other servers and people may be using too.

An image goes only if this platform's store has a copy, from which a run that needs it loads it again, or if it came
with entries and registrations that were never accepted.
"""

from contextlib import closing, suppress
from datetime import datetime

import sqlalchemy as sa
from docker import DockerClient
from docker.errors import APIError
from docker.models.images import Image

from diva_platform.errors import Invalid
from diva_platform.runs.machine import DOCKER, Machine
from diva_platform.sandbox import bundled, engine, references
from diva_platform.store.database import Session
from diva_platform.store.models import (
    UNFINISHED,
    MethodVersion,
    PinnedImage,
    Registration,
    RegistrationStatus,
    Run,
    Submission,
    SubmissionStatus,
)

_OWED = (SubmissionStatus.PREPARING, SubmissionStatus.WAITING, SubmissionStatus.RUNNING)
_KEPT = sa.select(MethodVersion.id).where(MethodVersion.image_id == PinnedImage.id, ~MethodVersion.is_discarded())
_REJECTED = sa.select(PinnedImage.id).where(PinnedImage.runner == DOCKER, ~_KEPT.exists())
_LIBRARIES = f"{bundled.REPOSITORY}/libraries:"


def remove(machine: Machine, unused_since: datetime, *, dry_run: bool) -> list[int]:
    """The sizes of those removed. They may share layers, so less space may come free."""
    if (client := machine.find_engine()) is None:
        return []
    with machine.store.read() as session:
        unused, rejected = _unused(session, unused_since), set(session.scalars(_REJECTED))
        awaited = _awaited_repositories(session)
    removable = rejected | {row.id for row in unused if row.archive and machine.store.blobs.has(row.archive["sha256"])}
    with closing(client), engine.faults("remove unused images"):
        remaining = client.images.list() if removable else []
        in_containers = {container["ImageID"] for container in client.api.containers(all=True)}
        removed: list[Image] = []
        # An image comes before those that it was built on.
        for image in sorted(remaining, key=lambda image: -len(_layers(image))):
            is_old_base = _is_libraries(image) and any(_is_built_on(gone, image) for gone in removed)
            is_free = image.id not in in_containers and not any(_is_built_on(other, image) for other in remaining)
            is_ours = (image.id in removable or is_old_base) and not _has_a_name(image)
            if is_ours and is_free and not _came_from(image, awaited) and (dry_run or _remove(client, image)):
                remaining.remove(image)
                removed.append(image)
    return [image.attrs["Size"] for image in removed]


def _unused(session: Session, since: datetime) -> list[PinnedImage]:
    version = MethodVersion
    newest_bundled = sa.select(sa.func.max(version.id)).where(version.bundled).group_by(version.method_id)
    in_use = sa.select(version.image_id).where(
        version.image_id.is_not(None),
        (version.created_at > since)
        | version.id.in_(newest_bundled)
        | version.id.in_(sa.select(Run.version_id).where(Run.status.in_(UNFINISHED) | (Run.finished_at > since)))
        | version.id.in_(sa.select(Submission.version_id).where(Submission.status.in_(_OWED))),
    )
    return list(
        session.scalars(sa.select(PinnedImage).where(PinnedImage.runner == DOCKER, PinnedImage.id.not_in(in_use)))
    )


def _awaited_repositories(session: Session) -> set[str]:
    """A registration under way may have pulled its image, whose id is not written down until it ends."""
    query = sa.select(Registration.document).where(
        Registration.status == RegistrationStatus.PREPARING, Registration.archive.is_(None)
    )
    return {references.parse(document["image"]).name for document in session.scalars(query)}


def _came_from(image: Image, repositories: set[str]) -> bool:
    for source in image.attrs.get("RepoDigests") or ():
        # Other people's images may have names that the platform would refuse.
        with suppress(Invalid):
            if references.parse(source).name in repositories:
                return True
    return False


def _has_a_name(image: Image) -> bool:
    """The platform pulls and loads without tags. A tag is a person's, or that of a server which has no copy."""
    # The containerd image store lists a digest among the tags.
    return any("@" not in tag and not tag.startswith(f"{bundled.REPOSITORY}/") for tag in image.tags)


def _is_libraries(image: Image) -> bool:
    return any(tag.startswith(_LIBRARIES) for tag in image.tags)


def _layers(image: Image) -> list[str]:
    return list(image.attrs["RootFS"].get("Layers") or ())


def _is_built_on(image: Image, base: Image) -> bool:
    layers, below = _layers(image), _layers(base)
    return len(layers) > len(below) and layers[: len(below)] == below


def _remove(client: DockerClient, image: Image) -> bool:
    """Never by force: the engine refuses if a container has come to use it meanwhile."""
    try:
        for name in image.tags or image.attrs.get("RepoDigests") or [image.id]:
            client.api.remove_image(name)
    except APIError as error:
        if not error.is_client_error():
            raise
        return False
    return True
