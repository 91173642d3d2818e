"""A ZIP with a program, which runs on one of the competition's base images."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from diva_platform.catalog import fetching, registrations, turns
from diva_platform.competitions.ways.image import NEW_METHOD, ImageEntry
from diva_platform.errors import Invalid
from diva_platform.files import programs
from diva_platform.manifests.fields import text
from diva_platform.manifests.model import Way


class ProgramEntry(ImageEntry):
    way, key = Way.PROGRAM, "program"
    file_description = "A ZIP with a program and its dependencies."
    fields = NEW_METHOD | {"base_image": text(description="For a program: one of the competition's `base_images`.")}

    def image_and_name(self) -> tuple[str, str]:
        offered = self.leaderboard.phase.competition.manifest.base_images
        if not (image := offered.get(self.body.get("base_image") or next(iter(offered), ""))):
            raise Invalid(f"base_image: choose one of: {', '.join(offered)}.")
        return image, PurePosixPath(self.upload.name).stem

    def unpack(self, scratch: Path) -> tuple[dict[str, Path], list[str]]:
        """The program's files, and the command that starts it."""
        if self.manifest.command is None:
            raise Invalid("A program needs its command, such as --command run.sh.")
        return programs.unpack(self.upload.path, self.upload.name, self.manifest.command, scratch)

    def store_files(self) -> None:
        blobs = self.store.blobs
        with turns.UNPACKING.take(self.team.id), self.store.scratch_folder() as scratch:
            files, command = self.unpack(scratch)
            self.check_storage(sum(path.stat().st_size for path in files.values()))
            stored = dict(zip(files, blobs.put_files((path.name, path) for path in files.values()), strict=True))
        # It is the organizer who named the base image.
        image = fetching.begin(self.machine, self.team.id, self.manifest.image, trusted=True)
        program = blobs.put_folder("program", stored)
        self.manifest = replace(self.manifest, command=tuple(command))
        self.parts, self.stored_bytes = registrations.Parts(image=image, program=program), program["size"]
