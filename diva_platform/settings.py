"""Every setting of the server, declared once. `NAME` is read from the environment variable `DIVA_NAME`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

import marshmallow

from diva_platform.errors import Invalid
from diva_platform.manifests.model import Limits

MEGABYTE = 2**20
GIGABYTE = 2**30

_ENTRIES = {
    "registry_logins": (r"[\w.:\[\]-]+=[^:\s]+:\S+", "docker.io=USER:TOKEN"),
    "registry_mirrors": (r"[\w.:\[\]-]+=(https?://)?[\w.:\[\]-]+(/[\w./-]*)?", "docker.io=https://mirror.example.org"),
    "kubernetes_nodes": (r"[\w./-]+=[\w.-]*", "kubernetes.io/arch=amd64"),
}

T = TypeVar("T")


def _setting(default: T, description: str, *, secret: bool = False) -> T:
    return field(default=default, repr=not secret, metadata={"help": description})


@dataclass(frozen=True)
class Settings:
    home: Path = _setting(Path("~/.diva"), "The folder for the database, files and scratch space.")  # noqa: RUF009
    database_url: str = _setting("", "A PostgreSQL URL. Unset: SQLite under the home.")
    blob_url: str = _setting("", "An S3 URL for files, `s3://BUCKET/PREFIX`. Unset: a folder under the home.")
    blob_cache_gb: float = _setting(20.0, "The most that this machine keeps of the files on S3.")

    backend: str = _setting("docker", "What carries out runs: `docker`, `apptainer`, `slurm` or `kubernetes`.")
    registries: tuple[str, ...] = _setting(
        ("docker.io", "ghcr.io", "quay.io"), "The registries that images may come from, with commas."
    )
    registry_logins: tuple[str, ...] = _setting(
        (), "Logins that lift rate limits, as `HOST=USER:TOKEN` with commas. They open no private image.", secret=True
    )
    registry_mirrors: tuple[str, ...] = _setting((), "Where to fetch public images, as `HOST=ADDRESS` with commas.")
    base_image: str = _setting("python:3.12-slim", "The image on which the bundled images are built.")
    keep_images: bool = _setting(True, "Keep a copy of each image in the store, for other workers and backups.")
    runtime: str = _setting(
        "", "The engine's runtime for runs, such as `runsc`, or a RuntimeClass. Unset: the default."
    )
    vm_kvm: bool = _setting(False, "Run entrants' virtual machines with KVM, which gives their sandbox `/dev/kvm`.")
    vm_boot_seconds: float = _setting(600.0, "How long a virtual machine may take for each of its two boots.")

    shared_dir: str = _setting(
        "", "Without Docker: the folder for images and runs, which nodes share. Unset: the home."
    )
    allow_unproved: bool = _setting(False, "Without Docker: run organizers' own code even where a limit does not hold.")
    cluster_runs: int = _setting(32, "The runs that one worker keeps in flight on Slurm or Kubernetes.")
    node_cpus: float = _setting(0.0, "The CPUs of the largest node. A run that asks for more gets this many.")
    node_memory_gb: float = _setting(0.0, "The memory of the largest node. A run that asks for more gets this much.")
    node_scratch: str = _setting(
        "", "Apptainer and Slurm: a folder on each node's own disk. Unset: `TMPDIR`, or `/tmp`."
    )
    apptainer: str = _setting("apptainer", "Apptainer and Slurm: Apptainer's program, as the nodes find it.")
    apptainer_cgroups: tuple[str, ...] = _setting(
        (), "Apptainer: `own` for the cgroup that the platform starts in, or delegated cgroups' folders, with commas."
    )
    slurm_partition: str = _setting("", "The partition for runs. Unset: the cluster's default.")
    slurm_account: str = _setting("", "The account that jobs are charged to. Unset: the user's default.")
    slurm_flags: str = _setting("", "More flags for `sbatch`, as a shell would split them.")

    kubernetes_namespace: str = _setting("", "The namespace for runs. Unset: that of the context, or of this pod.")
    kubernetes_claim: str = _setting("diva-runs", "The PersistentVolumeClaim that holds `DIVA_SHARED_DIR`.")
    kubernetes_claim_dir: str = _setting("", "Where the worker has the claim's root. Unset: `DIVA_SHARED_DIR`.")
    kubernetes_registry: str = _setting("", "The private repository from which nodes pull images, as `HOST/NAME`.")
    kubernetes_registry_login: str = _setting("", "A login that may push to it, as `USER:TOKEN`.", secret=True)
    kubernetes_pull_secret: str = _setting("", "The Secret with which nodes pull from it.")
    kubernetes_nodes: tuple[str, ...] = _setting((), "The labels of the nodes for runs, as `KEY=VALUE` with commas.")
    kubernetes_policy_only: bool = _setting(False, "Leave a run's network to a NetworkPolicy, and need no `NET_ADMIN`.")

    worker_cpus: float = _setting(0.0, "The CPUs that a worker shares out to runs. Unset: all.")
    worker_memory_gb: float = _setting(0.0, "The memory that a worker shares out to runs. Unset: all.")
    worker_timeout_seconds: float = _setting(30.0, "How long a worker may be silent before its work is taken over.")
    web_processes: int = _setting(1, "The web server's processes.")
    web_threads: int = _setting(
        128, "The requests that each works on at once; three quarters as many may wait for runs."
    )
    client_timeout_seconds: float = _setting(30.0, "How long a client may be silent within a request or a reply.")
    deadline_grace_seconds: float = _setting(900.0, "How long after a deadline an entry that began in time may arrive.")
    proxies: int = _setting(0, "How many reverse proxies stand before the server; their headers are trusted.")
    log_level: str = _setting("info", "The least that is logged: debug (with every request), info, warning or error.")

    max_cpus: float = _setting(8.0, "The most CPUs that a manifest may ask for.")
    max_memory_gb: float = _setting(32.0, "The most memory that a manifest may ask for.")
    max_timeout_seconds: float = _setting(21600.0, "The longest that any run may take.")
    max_output_gb: float = _setting(10.0, "The most that any run may write.")
    max_processes: int = _setting(4096, "The most processes and threads that a manifest may ask for.")
    max_image_gb: float = _setting(50.0, "The largest image, image archive and virtual machine.")
    max_images_gb_per_account: float = _setting(250.0, "The most that one account's images may take together.")
    max_entry_storage_gb: float = _setting(50.0, "The most for one account's result files, programs and trials.")
    max_host_storage_gb: float = _setting(100.0, "The most that one host's datasets may take together.")
    max_trials_per_hour: int = _setting(
        100, "The most entries and trials that use no quota, for an account in an hour."
    )
    max_upload_mb: float = _setting(2048.0, "The largest request, other than an image archive.")
    max_link_seconds: float = _setting(14400.0, "How long the download of an entry's link may take.")
    min_free_mb: float = _setting(1024.0, "The disk space that is kept free; below it, work is refused.")

    anonymous_calls: bool = _setting(False, "Let published methods be called without a token.")
    max_calls_per_minute: int = _setting(1200, "The most calls that one account may make in a minute.")
    max_unfinished_calls: int = _setting(500, "The most calls that one account may have queued or running.")
    max_call_storage_gb: float = _setting(20.0, "The most that the files of one account's calls may take.")
    call_retention_days: float = _setting(7.0, "How long a call and its files are kept.")
    fetch_hosts: tuple[str, ...] = _setting((), "Private hosts that links and imported URLs may lead to, with commas.")
    open_signup: bool = _setting(True, "Let anyone make an account.")

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        values: dict[str, Any] = {}
        for setting in fields(cls):
            variable = f"DIVA_{setting.name.upper()}"
            if text := environment.get(variable, "").strip():
                try:
                    values[setting.name] = _parse(setting.default, text)
                except marshmallow.ValidationError as error:
                    raise Invalid(f"{variable}={text!r}: {' '.join(map(str, error.messages))}") from None
        values["home"] = values.get("home", cls.home).expanduser().resolve()
        for name in ("worker_timeout_seconds", "client_timeout_seconds", "web_threads", "cluster_runs"):
            if values.get(name, 1) < 1:
                raise Invalid(f"DIVA_{name.upper()} must be at least 1.")
        for name, (pattern, example) in _ENTRIES.items():
            if not all(re.fullmatch(pattern, entry) for entry in values.get(name, ())):
                raise Invalid(f"Write each entry of DIVA_{name.upper()} as {example}, with commas between them.")
        return cls(**values)

    @property
    def scratch(self) -> Path:
        return self.home / "scratch"

    @property
    def shared(self) -> Path:
        return Path(self.shared_dir).expanduser().resolve() if self.shared_dir else self.home

    @property
    def max_image_bytes(self) -> int:
        return int(self.max_image_gb * GIGABYTE)

    @property
    def limit_cap(self) -> Limits:
        return Limits(
            cpus=self.max_cpus,
            memory_bytes=int(self.max_memory_gb * GIGABYTE),
            timeout_seconds=self.max_timeout_seconds,
            output_bytes=int(self.max_output_gb * GIGABYTE),
            processes=self.max_processes,
        )


def _parse(default: object, text: str) -> object:
    not_negative = marshmallow.validate.Range(min=0)
    match default:
        case bool():
            return marshmallow.fields.Boolean().deserialize(text.lower())
        case int():
            return marshmallow.fields.Integer(validate=not_negative).deserialize(text)
        case float():
            return marshmallow.fields.Float(validate=not_negative).deserialize(text)
        case tuple():
            return tuple(word.strip() for word in text.split(",") if word.strip())
        case Path():
            return Path(text)
    return text
