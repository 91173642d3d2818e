"""An image in a registry. The other ways that bring a new method build on this one."""

import re
import unicodedata

from marshmallow.fields import Enum

from diva_platform.catalog import fetching, methods, registrations, unproved
from diva_platform.competitions import rules
from diva_platform.competitions.ways.base import NAME, Entry, Fields
from diva_platform.errors import Invalid
from diva_platform.manifests.fields import text
from diva_platform.manifests.loading import from_json
from diva_platform.manifests.model import MethodManifest, Mode, Publish, Way
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Submission
from diva_platform.worker.jobs import PrepareSubmission

PUBLISHING: Fields = {"publish": Enum(Publish, by_value=True), "source": text(2000)}
NEW_METHOD: Fields = {"command": text(10_000), "mode": Enum(Mode, by_value=True), **NAME, **PUBLISHING}
_GREEK = r"[\u03b1-\u03c9]"


class ImageEntry(Entry):
    way, key = Way.IMAGE, "image"
    fields = NEW_METHOD | {"image": text(500)}
    tried_at_once = False

    def image_and_name(self) -> tuple[str, str]:
        """The image that the method runs on, and the method's name if the request gives none."""
        return self.body["image"], re.split("[:@]", self.body["image"].rpartition("/")[2])[0]

    def manifest_fields(self) -> Json:
        """The fields of the request that go into the method's manifest."""
        keys = ("command", "mode", "publish", "source", "description")
        return {key: str(self.body[key]) for key in keys if self.body.get(key)}

    def check_sandbox(self, session: Session) -> None:
        unproved.check_owner(session, self.owner)

    def check(self, session: Session) -> None:
        registrations.check_limits(session, self.actor, self.owner, is_alone=False)
        self.manifest = self._manifest(session, *self.image_and_name())
        self.name = f"{self.owner.name}/{self.manifest.name}"
        rules.check_mode(self.leaderboard.phase, self.manifest.mode)

    def store_files(self) -> None:
        image = fetching.begin_for(self.machine, self.actor, self.owner.id, self.manifest.image, self.body)
        self.parts = registrations.Parts(image=image)

    def record(self, session: Session, submission: Submission) -> None:
        submission.registration = registrations.request(
            session, self.actor, submission.owner, self.manifest, self.parts, waiter=PrepareSubmission(submission.id)
        )

    def _manifest(self, session: Session, image: str, default_name: str) -> MethodManifest:
        body, task = self.body, self.leaderboard.task.name
        name = _method_name(body["name"]) if "name" in body else _as_address(default_name)[:60] or task
        existing = methods.find(session, self.owner.name, name)
        if existing and "name" not in body and existing.versions[-1].manifest.task != task:
            # One image often serves several tasks, and each is a method of its own.
            name = f"{name}-{task}"
            existing = methods.find(session, self.owner.name, name)
        earlier = existing.versions[-1].document if existing else {}
        # A new image keeps what the catalogue says of the method.
        kept: Json = {key: earlier[key] for key in ("description", "authors", "licence", "citation") if key in earlier}
        own = {"name": name, "task": task, "image": image, "source": existing.source if existing else ""}
        manifest = from_json({"kind": MethodManifest.kind} | kept | own | self.manifest_fields())
        assert isinstance(manifest, MethodManifest)
        return manifest


def _as_address(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9][a-z0-9._]*", name.lower()))


def _spelled(sign: re.Match[str]) -> str:
    """Returns "o" for ø, and a word for a plus or a lone Greek letter. Anything else stays."""
    # Unicode has a spelling of its own for lambda.
    described = unicodedata.name(sign[0], "").replace("LAMDA", "LAMBDA") if len(sign[0]) == 1 else ""
    if latin := re.fullmatch(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})(?: WITH .*)?", described):
        return latin[1].lower()
    word = re.fullmatch(r"(PLUS) SIGN|GREEK SMALL LETTER ([A-Z]+)", described)
    return f" {word[1] or word[2]} " if word else sign[0]


def _method_name(typed: str) -> str:
    """It is part of the method's address, so "My Läyout Net" becomes my-layout-net."""
    if re.fullmatch(r"[a-z0-9][a-z0-9._-]*", typed):
        return typed
    plain = "".join(one for one in unicodedata.normalize("NFKD", typed.casefold()) if not unicodedata.combining(one))
    # Dropping signs would make one method of "UNet" and "UNet++".
    plain = re.sub(rf"\+|{_GREEK}+|[^ -~]", _spelled, plain)
    if not (name := _as_address(plain)) or any(one.isalnum() and not one.isascii() for one in plain):
        raise Invalid(f"name: {typed!r} cannot be part of the method's address. Write it with a to z, and digits.")
    return name
