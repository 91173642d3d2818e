"""A virtual machine, which the platform boots once and logs in to over SSH."""

from pathlib import PurePosixPath

from diva_platform.catalog import registrations, turns
from diva_platform.competitions.ways.image import NEW_METHOD, ImageEntry
from diva_platform.errors import Invalid
from diva_platform.manifests.fields import text
from diva_platform.manifests.model import Way
from diva_platform.runs import booting, launchers
from diva_platform.store.database import Session

_NEEDED = {
    "vm_user": "the user to log in as (--vm-user)",
    "vm_password": "that user's password (DIVA_VM_PASSWORD)",
    "command": "the command to run in it (--command)",
}


class VmEntry(ImageEntry):
    way, key = Way.VM, "vm"
    file_description = "A virtual machine: an OVA, or one VDI, VMDK or qcow2 disk."
    fields = NEW_METHOD | {
        "vm_user": text(100, "For a virtual machine: the user who logs in over SSH."),
        "vm_password": text(500, "That user's password. It is never shown again."),
    }
    is_large = True

    def image_and_name(self) -> tuple[str, str]:
        return launchers.QEMU.image, PurePosixPath(self.upload.name).stem

    def check(self, session: Session) -> None:
        if missing := [what for field, what in _NEEDED.items() if not self.body.get(field)]:
            raise Invalid(f"A virtual machine needs {' and '.join(missing)}.")
        if not (self.body["vm_user"] + self.body["vm_password"]).isprintable():
            raise Invalid("The user or the password holds a line break or another control character.")
        super().check(session)

    def store_files(self) -> None:
        self.check_storage(self.upload.path.stat().st_size)
        login = self.body["vm_user"], self.body["vm_password"]
        with turns.idle():
            machine = booting.store_machine(self.store.blobs, self.upload.path, *login)
        self.parts, self.stored_bytes = registrations.Parts(program=machine), machine["size"]
