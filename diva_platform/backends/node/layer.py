"""A script for a build's sandbox. It follows a Dockerfile's steps, and packs what they changed as a layer."""

import json
import os
import stat
import subprocess
import sys
import tarfile
from pathlib import Path


def _files() -> dict[Path, tuple[int, int]]:
    """All that belongs to the image, with what changes when it is written."""
    mounted = {line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()} | {"/diva", "/.diva"}
    found, pending = {}, [Path("/")]
    while pending:
        for path in pending.pop().iterdir():
            if str(path) not in mounted:
                found[path] = (status := path.lstat()).st_ino, status.st_ctime_ns
                pending += [path] if stat.S_ISDIR(status.st_mode) else []
    return found


def _copy(context: tarfile.TarFile, source: str, target: str) -> None:
    for member in context:
        if member.name.startswith(f"{source}/") and (content := context.extractfile(member)):
            (path := Path(target + member.name.removeprefix(source))).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.read())


def _plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", int(member.mtime)
    return member


def main(context_path: str, layer_path: str, steps: str) -> None:
    before = _files()
    with tarfile.open(context_path) as context:
        for word, first, second in json.loads(steps):
            if word == "COPY":
                _copy(context, first, second)
            elif status := subprocess.call(["/bin/sh", "-c", first], env=os.environ | second):
                sys.exit(status)
    after = _files()
    with tarfile.open(layer_path, "w") as layer:
        for path in sorted(before.keys() - after.keys()):
            if path.parent.is_dir() and not path.parent.is_symlink():
                layer.addfile(tarfile.TarInfo(str(path.with_name(f".wh.{path.name}")).lstrip("/")))
        for path in sorted(after):
            if after[path] != before.get(path):
                layer.add(path, recursive=False, filter=_plain)


if __name__ == "__main__":
    main(*sys.argv[1:])
