from diva_platform.backends.base import Program, Resources
from diva_platform.settings import Settings

MEGABYTE = 2**20


def program(image, *command, cpus=1, memory_bytes=256 * MEGABYTE, **options):
    limits = {"timeout_seconds": 60, "output_bytes": 5 * MEGABYTE}
    return Program(image, command, Resources(cpus, memory_bytes), **limits | {"processes": 64} | options)


def code_of(outcome):
    return outcome.failure and outcome.failure.code


def settings_in(home, **settings):
    (home / "scratch").mkdir(parents=True, exist_ok=True)
    return Settings(home=home, **{"min_free_mb": 0} | settings)
