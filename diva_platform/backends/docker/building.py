"""Builds the images of the bundled evaluators and methods. Each is tagged with a digest of all that went into it."""

import io
import json
import re
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError, ContainerError
from docker.types import LogConfig

from diva_platform.backends.docker import engine, images
from diva_platform.errors import PlatformFault
from diva_platform.images import bundled, libraries
from diva_platform.images.model import Image
from diva_platform.scratch import locked

REPOSITORY = "diva-bundled"
_DESCRIBE = "import platform as p; print(p.python_version(), p.machine(), *p.libc_ver())"

Context = Mapping[str, bytes | Path]


def build(client: DockerClient, name: str, *, base_image: str, say: Callable[[str], None]) -> Image:
    with engine.faults(f"build the bundled {name}"):
        if name == "methods":
            parent = build(client, "evaluators", base_image=base_image, say=say)
        else:
            parent = _libraries(client, _base(client, base_image, say), say)
        context = bundled.sources(name)
        return _ensure(client, name, parent, bundled.digest(parent.id, context), lambda: context, say)


def _base(client: DockerClient, name: str, say: Callable[[str], None]) -> Image:
    if not images.has(client, name):
        say(f"Pulling the base image {name}.")
        try:
            client.images.pull(name)
        except APIError as error:
            raise PlatformFault(
                f"The base image {name} could not be pulled: {engine.explain(error)}. "
                "Set DIVA_BASE_IMAGE to an image on this engine that has Python 3.11 or later, with venv."
            ) from None
    return _existing(client, name)


def _libraries(client: DockerClient, base: Image, say: Callable[[str], None]) -> Image:
    dockerfile = {"Dockerfile": (bundled.folder("libraries") / "Dockerfile").read_bytes()}
    versions = repr((libraries.NAMES, libraries.versions()))

    def context() -> Context:
        say("Fetching the libraries of the bundled images. This takes a minute, once.")
        fetched = libraries.fetch(_describe(client, base), Path(scratch), say)
        return {**dockerfile, **{f"packages/{name}": path for name, path in fetched.items()}}

    with tempfile.TemporaryDirectory() as scratch:
        return _ensure(client, "libraries", base, bundled.digest(base.id + versions, dockerfile), context, say)


def _describe(client: DockerClient, base: Image) -> libraries.Target:
    try:
        said = client.containers.run(
            base.id,
            entrypoint=["python3", "-c", _DESCRIBE],
            network_mode="none",
            remove=True,
            # The SDK returns nothing if the engine's usual log driver is another, such as `local`.
            log_config=LogConfig(type="json-file"),
        ).decode()
    except (APIError, ContainerError) as error:
        said = engine.explain(error)
    if not (found := re.fullmatch(r"(3\.(\d+)\.\d+)\S* (\w+) glibc (\S+)\s*", said)) or int(found[2]) < 11:
        raise PlatformFault(f"DIVA_BASE_IMAGE needs python3, 3.11 or later, and glibc. It said: {said.strip()}")
    return libraries.Target(python=found[1], machine=found[3], glibc=found[4])


def _ensure(
    client: DockerClient,
    name: str,
    parent: Image,
    digest: str,
    context: Callable[[], Context],
    say: Callable[[str], None],
) -> Image:
    tag = f"{REPOSITORY}/{name}:{digest[:32]}"
    if not images.has(client, tag):
        # Servers that start together take turns, so that the second finds the first one's image.
        with locked(bundled.folder(name)):
            if not images.has(client, tag):
                files = context()
                say(f"Building the bundled image '{name}'.")
                _build(client, tag, parent, files)
    return _existing(client, tag)


def _build(client: DockerClient, tag: str, parent: Image, context: Context) -> None:
    with tempfile.TemporaryFile() as stream:
        with tarfile.open(fileobj=stream, mode="w") as archive:
            for name, source in sorted(context.items()):
                content = source if isinstance(source, bytes) else source.read_bytes()
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        stream.seek(0)
        # The SDK's own call would ask every credential helper for the server's logins, and fail with any of them.
        query = {"t": tag, "buildargs": json.dumps({"BASE_IMAGE": parent.id}), "networkmode": "none", "forcerm": 1}
        headers = {"Content-Type": "application/x-tar"}
        reply = engine.request(client, "POST", "/build", params=query, data=stream, headers=headers, timeout=None)
    said = ""
    for message in map(json.loads, reply.content.splitlines()):
        said += message.get("stream", "")
        if error := engine.error_in(message):
            raise PlatformFault(f"{tag} could not be built: {error}", said.splitlines()[-15:])


def _existing(client: DockerClient, name: str) -> Image:
    if image := images.inspect(client, name):
        return image
    raise PlatformFault(f"The image {name} has vanished from the engine.")
