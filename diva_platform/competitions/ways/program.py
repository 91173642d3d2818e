"""A program, alone or in a ZIP, which runs on one of the competition's base images."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from diva_platform.catalog import fetching, pinning, registrations, turns
from diva_platform.competitions.ways.image import NEW_METHOD, ImageEntry
from diva_platform.errors import Invalid
from diva_platform.files import programs
from diva_platform.manifests.fields import text
from diva_platform.manifests.model import Way
from diva_platform.store.blobs import StoredFile
from diva_platform.store.models import Json


class ProgramEntry(ImageEntry):
    way, key = Way.PROGRAM, "program"
    file_description = "A script or a Linux or Windows program, alone or in a ZIP with its dependencies."
    fields = NEW_METHOD | {"base_image": text(description="For a program: one of the competition's `base_images`.")}

    def image_and_name(self) -> tuple[str, str]:
        offered = self.leaderboard.phase.competition.manifest.base_images
        if not (image := offered.get(self.body.get("base_image") or next(iter(offered), ""))):
            raise Invalid(f"base_image: choose one of: {', '.join(offered)}.")
        return image, PurePosixPath(self.upload.name).stem

    def manifest_fields(self) -> Json:
        # How the command is split depends on the files, so it is set when they are unpacked.
        return {key: value for key, value in super().manifest_fields().items() if key != "command"}

    def unpack(self, scratch: Path) -> tuple[dict[str, Path], list[str]]:
        """The program's files, and the command that starts it."""
        upload, platform = self.upload, pinning.backend_for_images(self.machine).platform()
        unpacked = programs.unpack(upload.path, upload.name, self.body.get("command"), scratch, platform=platform)
        if unpacked.is_for_windows != (self.way is Way.WINDOWS):
            # The way was chosen before unpacking, and for a huge or unusually packed ZIP by the command alone.
            raise Invalid("Name the program with --command. The name of a Windows program, and no other, ends in .exe.")
        return unpacked.files, unpacked.command

    def store_files(self) -> None:
        with turns.UNPACKING.take(self.owner.id), self.store.scratch_folder() as scratch:
            files, command = self.unpack(scratch)
            self.check_storage(sum(path.stat().st_size for path in files.values()))
            program = self.store.blobs.put_tree("program", files)
        self.manifest = replace(self.manifest, command=tuple(command))
        self.parts, self.stored_bytes = self.parts_with(program), program["size"]

    def parts_with(self, program: StoredFile) -> registrations.Parts:
        name, competition = self.manifest.image, self.leaderboard.phase.competition
        image = fetching.begin(self.machine, self.owner.id, name, trusted=name not in competition.hosted_images)
        return registrations.Parts(image=image, program=program)
