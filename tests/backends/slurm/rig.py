"""The cluster that scripts/with-slurm starts, asked past the backend."""

import subprocess


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, cwd="/").stdout


def jobs(home, states="PENDING,RUNNING,SUSPENDED,COMPLETING"):
    """The ids of a home's jobs."""
    site = "".join(file.read_text() for file in home.glob("scratch/slurm.lock"))
    rows = [line.split() for line in slurm("squeue", "--noheader", f"--states={states}", "--format=%i %j").splitlines()]
    return [job for job, name in rows if name.startswith(f"diva-{site}-")]


def sandboxes(home):
    return jobs(home) + list(home.glob("node/*/*"))


def variables(home):
    return {}


def node_state():
    """Empty while the controller is away."""
    command = ["sinfo", "--noheader", "--partition=main", "--format=%t"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
