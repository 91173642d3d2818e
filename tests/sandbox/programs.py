from diva_platform.sandbox.interface import Program

MEGABYTE = 2**20


def program(image, *command, **options):
    limits = {"cpus": 1, "memory_bytes": 256 * MEGABYTE, "timeout_seconds": 60, "output_bytes": 5 * MEGABYTE}
    return Program(image, command, **limits | {"processes": 64} | options)


def code_of(outcome):
    return outcome.failure and outcome.failure.code
