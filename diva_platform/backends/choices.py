"""The backends that DIVA_BACKEND can name."""

from collections.abc import Callable

from diva_platform.backends.apptainer.backend import ApptainerBackend
from diva_platform.backends.base import Backend
from diva_platform.backends.docker.backend import DockerBackend
from diva_platform.errors import Invalid
from diva_platform.settings import Settings

BACKENDS: dict[str, Callable[[Settings], Backend]] = {
    "docker": DockerBackend,
    "apptainer": ApptainerBackend,
}


def chosen_backend(settings: Settings) -> Backend:
    if settings.backend not in BACKENDS:
        raise Invalid(f"DIVA_BACKEND={settings.backend!r}: choose one of {', '.join(BACKENDS)}.")
    return BACKENDS[settings.backend](settings)
