"""Under Apptainer: builds the program's root, and leaves the program no rights over it.

Apptainer's container is the toolkit, and the image is only a folder in it. So neither Apptainer, which runs an image's
/.singularity.d, nor the init's loader, which obeys /etc/ld.so.preload, ever meets a stranger's file.
"""

import errno
import os
import re
import resource
from pathlib import Path

from diva_platform import root_folders
from diva_platform.backends.node import linux
from diva_platform.backends.node.exchange import Task

# In the toolkit. Apptainer binds the run's folder, the image's files and a folder of the node to the first three.
RUN, IMAGE, LOCAL, ROOT = (Path("/diva", name) for name in ("run", "image", "local", "root"))
WRITTEN = LOCAL / "writable" / "upper"
_DAC_OVERRIDE = 1
_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)
# Before this, the limit on processes counted all of the user's, in every sandbox.
_COUNTS_BY_NAMESPACE = (5, 14)


def mount_root() -> None:
    for folder in (WRITTEN, work := WRITTEN.with_name("work")):
        folder.mkdir(0o755, parents=True)
    linux.mount("overlay", ROOT, 0, "overlay", f"lowerdir={IMAGE},upperdir={WRITTEN},workdir={work},userxattr")


def furnish_root(task: Task) -> None:
    """A NotADirectoryError or FileExistsError stems from the image."""
    for name in ("/dev", "/proc"):
        linux.mount(name, _folder(name), linux.BIND | linux.RECURSIVE)
    for name in (*task["volumes"], "/tmp"):
        _folder(name)
    for source, target, is_read_only in task["mounts"]:
        _bind(RUN / source, target, is_read_only=is_read_only)
    if task["is_trusted"]:
        _bind(Path("/etc/resolv.conf"), "/etc/resolv.conf", is_read_only=False)
    else:
        # The node's own /sys has cgroups whose limits this user may raise. A new one needs a network of its own.
        flags = linux.READ_ONLY | linux.NO_SETUID | linux.NO_DEVICES | linux.NO_EXEC
        linux.mount("sysfs", _folder("/sys"), flags, "sysfs")
    _folder(task["workdir"])


def enter(task: Task) -> None:
    """Called in the program's process. In a user namespace of its own, it cannot change any mount."""
    linux.call("unshare", linux.NEW_USER_NAMESPACE)
    uid, gid = task["user"]
    for name, text in {"setgroups": "deny", "uid_map": f"{uid} 0 1", "gid_map": f"{gid} 0 1"}.items():
        Path("/proc/self", name).write_text(text)
    # In one more, it would have every capability again.
    Path("/proc/sys/user/max_user_namespaces").write_text("0")
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= _COUNTS_BY_NAMESPACE:
        resource.setrlimit(resource.RLIMIT_NPROC, (task["processes"],) * 2)
    for capability in set(range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1)) - {_DAC_OVERRIDE}:
        linux.prctl(linux.DROP_CAPABILITY, capability)
    os.chroot(ROOT)


def _folder(name: str) -> Path:
    try:
        (folder := root_folders.resolve(ROOT, name)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in _OF_THE_DISK:
            raise
        cause = "not a directory" if isinstance(error, FileExistsError) else str(error.strerror).lower()
        raise NotADirectoryError(f"{name[:200]}: {cause}") from None
    return folder


def _bind(source: Path, name: str, *, is_read_only: bool) -> None:
    if source.is_dir():
        target = _folder(name)
    elif not (target := root_folders.resolve(ROOT, name)).exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    linux.mount(source, target, linux.BIND)
    if is_read_only:
        # The kernel refuses to clear these flags in a user namespace.
        kept = os.statvfs(source).f_flag & (linux.NO_SETUID | linux.NO_DEVICES | linux.NO_EXEC)
        linux.mount("", target, linux.REMOUNT | linux.BIND | linux.READ_ONLY | kept)
