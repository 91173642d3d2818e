"""Finds the folders in which an engine keeps images and what containers write."""

import argparse
import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_CONTAINERD_CONFIG = "/etc/containerd/config.toml"
_CONTAINERD_ROOT = "/var/lib/containerd"
_CONTAINERD_ADDRESS = "/run/containerd/containerd.sock"


def uses_containerd_store(info: dict[str, Any]) -> bool:
    return ["driver-type", "io.containerd.snapshotter.v1"] in (info.get("DriverStatus") or ())


def engine_folders(info: dict[str, Any]) -> list[Path]:
    """Those that this process can see. It sees none of an engine in a virtual machine."""
    folders = [Path(info["DockerRootDir"])]
    if uses_containerd_store(info):
        # Docker does not say where containerd's store is, so containerd's own arguments and settings are read.
        address = (info.get("Containerd") or {}).get("Address") or _CONTAINERD_ADDRESS
        found = (root for own, root in _containerd_daemons() if os.path.realpath(own) == os.path.realpath(address))
        folders.append(Path(next(found, _CONTAINERD_ROOT)))
    return [folder for folder in folders if os.access(folder, os.F_OK)]


def _containerd_daemons() -> Iterator[tuple[str, str]]:
    """The socket and the root folder of each that runs on this machine."""
    flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    flags.add_argument("-c", "--config", "-config", default=_CONTAINERD_CONFIG)
    flags.add_argument("-a", "--address", "-address")
    flags.add_argument("--root", "-root")
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError, argparse.ArgumentError):
            program, *arguments = os.fsdecode(command_line.read_bytes()).split("\0")
            if Path(program).name == "containerd":
                given, config = flags.parse_known_args(arguments)[0], {}
                with suppress(OSError, ValueError):
                    config = tomllib.loads(Path(given.config).read_text())
                address = given.address or config.get("grpc", {}).get("address") or _CONTAINERD_ADDRESS
                yield address, given.root or config.get("root") or _CONTAINERD_ROOT
