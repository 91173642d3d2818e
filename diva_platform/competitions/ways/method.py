"""A method that is registered already: the team's own, or a bundled one."""

from diva_platform.catalog import methods, unproved
from diva_platform.competitions import teams
from diva_platform.competitions.ways.base import Entry
from diva_platform.competitions.ways.image import PUBLISHING
from diva_platform.errors import Forbidden
from diva_platform.manifests.fields import text
from diva_platform.manifests.model import Way
from diva_platform.runs import launchers
from diva_platform.store.database import Session
from diva_platform.store.models import Method, MethodVersion, Submission


class MethodEntry(Entry):
    way, key = Way.IMAGE, "method"
    fields = PUBLISHING | {"method": text(description="In place of an image: a method that is registered already.")}

    def matches(self, session: Session) -> bool:
        """`image` may name a method too, unless it is the name of one of that method's images."""
        if not (reference := self.body.get("method") or self.body.get("image")):
            return False
        method, number = methods.find_by_reference(session, reference, self.owner.name)
        entered = self._entered_by_team(session, method, number) if method else None
        if not self.body.get("method"):
            # Another team's method of that name says nothing of what a registry holds under it.
            if not (method and (method.owner_id == self.owner.id or entered or method.versions[-1].bundled)):
                return False
            # A new command means an image of that name, unless the method is no image, which is then refused.
            names_image = "command" in self.body and not launchers.of(method.versions[-1])
            if names_image or any(one.document.get("image") == reference for one in method.versions):
                return False
        if method is None or not (entered or self.request.policy.sees_method(self.actor, method)):
            raise methods.not_found(reference)
        version = entered or methods.version_of(method, number)
        if not (entered or self.request.policy.may_enter(session, self.owner.id, version)):
            raise Forbidden(f"A team enters its own or bundled methods, or pipelines of those. {reference} is not one.")
        self.name, self.version_id = method.full_name, version.id
        launcher = launchers.of(version)
        self.way = launcher.way if launcher else Way.PROGRAM if version.fixed_inputs else Way.IMAGE
        return True

    def _entered_by_team(self, session: Session, method: Method, number: int | None) -> MethodVersion | None:
        """Of a teammate's method, only the versions that the team has entered here are the team's to enter again."""
        if method.owner_id == self.owner.id or method.versions[-1].bundled or method.owner.is_suspended:
            return None
        team = teams.find(session, self.leaderboard.phase.competition_id, self.team.id)
        if team is None or (self.is_on_behalf and not self.actor.organizer):
            return None
        entered = set(session.scalars(teams.entries_of(team).with_only_columns(Submission.version_id)))
        usable = [one for one in method.versions if one.id in entered and number in (None, one.number)]
        return next((one for one in reversed(usable) if not one.withdrawn), None)

    def check_sandbox(self, session: Session) -> None:
        unproved.check_version(session, session.get_one(MethodVersion, self.version_id))

    def record(self, session: Session, submission: Submission) -> None:
        submission.version = version = session.get_one(MethodVersion, self.version_id)
        if (publish := self.body.get("publish")) and version.method.owner_id == self.owner.id:
            methods.check_publishing(version.method, publish, self.body.get("source"))
            submission.publishing = {"publish": publish, "source": self.body.get("source")}
