"""What `diva doctor` says of a Docker engine."""

from collections.abc import Iterator, Mapping

from diva_platform.backends.docker.disks import engine_folders
from diva_platform.backends.docker.engine import Engine
from diva_platform.findings import Finding, free_space

_CGROUPS = (
    "Turn on the kernel's {} cgroup controller; 'docker info' warns of those that are missing. "
    "A rootless engine needs cgroup v2, with that controller delegated to its user."
)
REMEDIES: Mapping[str, str] = {
    "sandbox": "The engine must see DIVA_HOME at the same path as this process does. In a container, mount it from "
    "the host at that very path; with Docker Desktop, share the folder. gVisor's runsc needs its flag --network=none.",
    "network": "Use a runtime that obeys '--network none'.",
    "memory-limit": _CGROUPS.format("memory"),
    "time-limit": "The engine must be able to kill a container; try 'docker kill' on one.",
    "cpu-limit": _CGROUPS.format("cpu"),
    "process-limit": _CGROUPS.format("pids"),
    "write-limit": "Use a storage driver that can measure a container, such as overlay2; see 'docker info'.",
    "exit-status": "The engine must report its events; check that 'docker events' shows a container's end.",
    "disk-reserve": "Watch the free space of the engine's disk yourself, or let this process see the engine's folders "
    "at their own paths.",
    "fault": "See 'docker info' and the engine's log.",
}


def findings(engine: Engine) -> Iterator[Finding]:
    if not engine.connect():
        remedy = "Start Docker, set DOCKER_HOST, or add this user to the group of the engine's socket."
        yield Finding("engine", "failed", "No Docker engine answers, so nobody's image can run here.", remedy)
        return
    info, settings = engine.info, engine.settings
    runtime = settings.runtime or info.get("DefaultRuntime")
    if settings.runtime and runtime not in info.get("Runtimes", ()):
        remedy = "Install it ('runsc install', for gVisor) and restart the engine, or unset DIVA_RUNTIME."
        yield Finding("engine", "failed", f"The engine has no runtime {runtime!r}.", remedy)
        return
    name = "Podman" if engine.is_podman else "Docker"
    yield Finding("engine", "ok", f"{name} {info['ServerVersion']} answers; runs use the runtime {runtime}.")
    for folder in engine_folders(info):
        yield free_space("engine-disk", folder, settings)
    if not info.get("SwapLimit"):
        remedy = "Boot with swapaccount=1, or turn swap off."
        yield Finding("swap", "warning", "The engine cannot keep runs from swap.", remedy)
