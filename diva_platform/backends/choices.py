"""The backends that DIVA_BACKEND can name."""

from collections.abc import Callable
from importlib.util import find_spec

from diva_platform.backends.apptainer.backend import ApptainerBackend
from diva_platform.backends.base import Backend
from diva_platform.backends.docker.backend import DockerBackend
from diva_platform.backends.slurm.backend import SlurmBackend
from diva_platform.errors import Invalid
from diva_platform.settings import Settings


def _kubernetes(settings: Settings) -> Backend:
    """Its library is large, and slow to import, so it is an extra."""
    if not find_spec("kubernetes"):
        raise Invalid("DIVA_BACKEND=kubernetes needs a library: pip install 'diva-platform[kubernetes]'.")
    from diva_platform.backends.kubernetes.backend import KubernetesBackend

    return KubernetesBackend(settings)


BACKENDS: dict[str, Callable[[Settings], Backend]] = {
    "docker": DockerBackend,
    "apptainer": ApptainerBackend,
    "slurm": SlurmBackend,
    "kubernetes": _kubernetes,
}


def chosen_backend(settings: Settings) -> Backend:
    if settings.backend not in BACKENDS:
        raise Invalid(f"DIVA_BACKEND={settings.backend!r}: choose one of {', '.join(BACKENDS)}.")
    return BACKENDS[settings.backend](settings)
