"""Checks DIVA_SLURM_FLAGS, so that none of them undoes a limit or hides a job from its worker."""

import shlex
from dataclasses import dataclass

from diva_platform.backends.slurm import replies
from diva_platform.errors import PlatformFault

_REFUSED = {
    "it would change a run's CPUs or memory": """
        cpus-per-task cpus-per-gpu mincpus mem mem-per-cpu mem-per-gpu exclusive oversubscribe overcommit nodes ntasks
        ntasks-per-node ntasks-per-core ntasks-per-socket ntasks-per-gpu tasks-per-node core-spec thread-spec
        sockets-per-node cores-per-socket extra-node-info""",
    "it would end a run before its time": "time-min signal",
    "it would bring other variables to the nodes": "export export-file get-user-env",
    "the platform starts and follows its jobs itself": """
        job-name output error input chdir wrap array requeue wait hold test-only clusters container uid gid
        help usage version""",
    "set DIVA_SLURM_PARTITION instead": "partition",
    "set DIVA_SLURM_ACCOUNT instead": "account",
}


@dataclass(frozen=True)
class Flags:
    words: list[str]
    # From --time, for a QOS or an account whose limit `sinfo` does not show.
    max_minutes: int | None


def read(text: str) -> Flags:
    """Raises PlatformFault."""
    try:
        given = shlex.split(text)
    except ValueError as error:
        raise PlatformFault(f"DIVA_SLURM_FLAGS cannot be split into words: {error}.") from None
    words, max_minutes = [], None
    while given:
        word = given.pop(0)
        if not word.startswith("--") or word == "--":
            raise _refusal(word, "write each flag in its long form, as in --qos=low")
        # sbatch would take a word that stands alone for the script.
        if "=" not in word and given and not given[0].startswith("-"):
            word += f"={given.pop(0)}"
        name, _, value = word[2:].partition("=")
        if name == "time":
            if not (max_minutes := replies.minutes(value)):
                raise _refusal(word, "give at least a minute, as in --time=2:00:00")
            continue
        for reason, names in _REFUSED.items():
            # sbatch takes the start of a flag's name for the whole.
            if any(refused.startswith(name) for refused in names.split()):
                raise _refusal(word, reason)
        words.append(word)
    return Flags(words, max_minutes)


def _refusal(word: str, reason: str) -> PlatformFault:
    return PlatformFault(f"DIVA_SLURM_FLAGS cannot hold {word.partition('=')[0]!r}: {reason}.")
