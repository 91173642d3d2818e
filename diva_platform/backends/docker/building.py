"""Builds the images that come with the platform."""

import fcntl
import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import getproxies_environment

from docker import DockerClient
from docker.errors import APIError, DockerException
from docker.types import LogConfig

from diva_platform.backends.docker.engine import Engine, error_in, explain, faults
from diva_platform.backends.docker.images import DockerImages
from diva_platform.errors import PlatformFault
from diva_platform.images import bundled, libraries
from diva_platform.images.model import Image
from diva_platform.scratch import locked

# Not TMPDIR, which may differ from user to user.
_LOCKS = Path("/tmp")

Say = Callable[[str], None]


def build(images: DockerImages, name: str, say: Say) -> Image:
    parent = build(images, bundled.PARENTS[name], say) if name in bundled.PARENTS else _base(images, say)
    if image := images.find(tag := bundled.tag(name, parent.id)):
        return image
    with faults(f"build the bundled {name}"), _turn(images.engine, say), tempfile.TemporaryDirectory() as folder:
        if not images.find(tag):
            context = bundled.context(name, lambda: _describe(images.engine.client, parent), Path(folder), say)
            say(f"Building the bundled image '{name}'.")
            _build(images.engine, tag, parent, context, with_network=name in bundled.LAUNCHERS)
    return _existing(images, tag)


@contextmanager
def _turn(engine: Engine, say: Say) -> Iterator[None]:
    """This machine's servers take turns on one engine, so that the second finds the first one's image."""
    # An engine may have several addresses, and Podman's ID changes with each call.
    identity = repr((engine.info["Name"], engine.info["DockerRootDir"]))
    # It is a folder, since Linux may refuse to open another user's file in /tmp for creating.
    lock = _LOCKS / f"diva-build-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.lock"
    with ExitStack() as held:
        # Without the lock, the worst that happens is that an image is built twice.
        with suppress(OSError):
            with suppress(FileExistsError):
                lock.mkdir()
                lock.chmod(0o755)
            try:
                held.enter_context(locked(lock, fcntl.LOCK_EX | fcntl.LOCK_NB))
            except BlockingIOError:
                say(f"Waiting for another server that is building the bundled images on this engine. It holds {lock}.")
                held.enter_context(locked(lock))
        yield


def _base(images: DockerImages, say: Say) -> Image:
    name = images.engine.settings.base_image
    if not images.find(name):
        say(f"Pulling the base image {name}.")
        try:
            images.engine.client.images.pull(name)
        except (DockerException, OSError) as error:
            raise PlatformFault(
                f"The base image {name} could not be pulled: {explain(error)}. "
                "Set DIVA_BASE_IMAGE to an image on this engine that has Python 3.11 or later, with venv."
            ) from None
    return _existing(images, name)


def _describe(client: DockerClient, base: Image) -> libraries.Target:
    # The SDK's `run` follows the log, and Podman often ends that stream before a short program's line is in it.
    container = client.containers.create(
        base.id,
        entrypoint=["python3", "-c", libraries.DESCRIBE],
        network_mode="none",
        # The engine's usual log driver may be one that cannot be read.
        log_config=LogConfig(type="json-file"),
    )
    try:
        container.start()
        failed = container.wait()["StatusCode"] != 0
        said = container.logs(stderr=failed).decode()
    except APIError as error:
        said = explain(error)
    finally:
        container.remove(force=True)
    return libraries.Target.described_as(said)


def _build(engine: Engine, tag: str, parent: Image, context: Iterator[bytes], *, with_network: bool) -> None:
    proxies = {f"{scheme}_proxy": address for scheme, address in getproxies_environment().items() if with_network}
    arguments = json.dumps({"BASE_IMAGE": parent.id} | proxies)
    # The SDK's own call would ask every credential helper for the server's logins, and fail with any of them.
    query = {"t": tag, "buildargs": arguments, "networkmode": "host" if with_network else "none", "forcerm": 1}
    reply, said = engine.request("POST", "/build", query, body=context, timeout=None), ""
    for message in map(json.loads, reply.splitlines()):
        said += message.get("stream", "")
        if error := error_in(message):
            raise PlatformFault(f"{tag} could not be built: {error}", said.splitlines()[-15:])


def _existing(images: DockerImages, name: str) -> Image:
    if image := images.find(name):
        return image
    raise PlatformFault(f"The image {name} has vanished from the engine.")
