"""Builds the bundled images with no engine. A Dockerfile's steps are one run on the backend, which gives one layer."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.request import getproxies_environment

from diva_platform.backends.base import Backend, Program, Resources
from diva_platform.backends.cluster.image_folder import Converted
from diva_platform.backends.node import layer
from diva_platform.errors import DivaError, PlatformFault
from diva_platform.images import bundled, libraries, pulling, references, stored
from diva_platform.images.sources import Sources
from diva_platform.images.stored import StoredImage
from diva_platform.scratch import Scratch
from diva_platform.settings import GIGABYTE, Settings
from diva_platform.store.database import Store

_RESOURCES = Resources(1, 3 * GIGABYTE // 2)
_SECONDS, _OUTPUT_BYTES, _PROCESSES = 3600, 10 * GIGABYTE, 512
# The sandbox has no user but root for apt to become.
_APT_SETTINGS = 'APT::Sandbox::User "root";\n'

Say = Callable[[str], None]


@contextmanager
def pulled_base(settings: Settings, platform: str) -> Iterator[StoredImage]:
    reference = references.parse(settings.base_image)
    sources = Sources(settings, reference)
    with _temporary_store(settings) as store:
        try:
            _, image = pulling.pull(store, sources, reference.version, [platform])
        except DivaError as error:
            raise PlatformFault(
                f"The base image {settings.base_image} could not be pulled: {error.message} "
                "Set DIVA_BASE_IMAGE to an image in a registry that has Python 3.11 or later, with venv."
            ) from None
        yield image


@contextmanager
def built(
    backend: Backend, settings: Settings, name: str, parent: Converted, target: libraries.Target, say: Say
) -> Iterator[StoredImage]:
    steps, env = read_dockerfile(bundled.sources(name)["Dockerfile"].decode())
    with (
        _temporary_store(settings) as store,
        store.scratch_folder() as folder,
        backend.workspace(f"build-{name}") as workspace,
    ):
        with (folder / "context.tar").open("wb") as context:
            context.writelines(bundled.context(name, lambda: target, folder, say))
        (folder / "apt.conf").write_text(_APT_SETTINGS)
        script, packed, apt_settings = (
            workspace.add_file("build", path.name, path)
            for path in (Path(layer.__file__), folder / "context.tar", folder / "apt.conf")
        )
        command = ["python3", "-I", script, packed, workspace.output_path("layer.tar"), json.dumps(steps)]
        program = Program(parent.id, command, _RESOURCES, _SECONDS, _OUTPUT_BYTES, _PROCESSES, workdir="/")
        if name in bundled.LAUNCHERS:
            proxies = {f"{scheme}_proxy": address for scheme, address in getproxies_environment().items()}
            program = replace(program, is_trusted=True, env=proxies | {"APT_CONFIG": apt_settings})
        say(f"Building the bundled image '{name}'.")
        if (outcome := workspace.run(program, _telling_why_it_waits(backend, say))).failure:
            said = outcome.log.decode(errors="replace").splitlines()[-15:]
            raise PlatformFault(f"The image '{name}' could not be built: {outcome.failure.message}", said)
        yield _with_layer(store, parent.stored, workspace.collect_file("layer.tar"), env)


def _telling_why_it_waits(backend: Backend, say: Say) -> Callable[[], bool]:
    """Never cancels."""
    told: set[str] = set()

    def is_cancelled() -> bool:
        if (notice := backend.notice()) and notice not in told:
            told.add(notice)
            say(f"The build waits. {notice}")
        return False

    return is_cancelled


def read_dockerfile(text: str) -> tuple[list[tuple[str, str, Any]], dict[str, str]]:
    """The steps for node/layer.py, and the image's ENV. It knows only what the bundled Dockerfiles use."""
    steps: list[tuple[str, str, Any]] = []
    env: dict[str, str] = {}
    for line in text.replace("\\\n", "").splitlines():
        word, _, rest = line.partition(" ")
        if word == "RUN":
            steps.append((word, rest, dict(env)))
        elif word == "COPY":
            source, target = rest.split()
            steps.append((word, source, target))
        elif word == "ENV" and "$" not in rest:
            env |= dict(pair.split("=", 1) for pair in shlex.split(rest))
        elif word not in ("", "#", "ARG", "FROM") and line != "USER root":
            raise ValueError(f"A bundled Dockerfile cannot use: {line}")
    return steps, env


def _with_layer(store: Store, parent: StoredImage, path: Path, env: dict[str, str]) -> StoredImage:
    blobs, config = store.blobs, parent.blobs.read_json(parent.contents.config)
    for file in parent.files:
        blobs.adopt(file["sha256"], parent.blobs.path(file["sha256"]))
    added, running = blobs.put_file("part", path), config.get("config") or {}
    inherited = [one for one in running.get("Env") or () if one.partition("=")[0] not in env]
    config["config"] = running | {"Env": inherited + [f"{name}={value}" for name, value in env.items()]}
    config["rootfs"]["diff_ids"].append(f"sha256:{added['sha256']}")
    # An engine refuses a history that does not match the layers.
    config.pop("history", None)
    layer = stored.Layer(
        file=added, diff_id=config["rootfs"]["diff_ids"][-1], unpacked_bytes=added["size"], compression=None
    )
    described = blobs.put_bytes("part", json.dumps(config).encode())
    return StoredImage(blobs, stored.Contents(described, [*parent.contents.layers, layer]))


@contextmanager
def _temporary_store(settings: Settings) -> Iterator[Store]:
    """A backend has no store of its own. Only this one's files are used."""
    with Scratch(settings.scratch / "files").temporary("build") as home:
        yield Store(replace(settings, home=home, database_url="", blob_url=""))
