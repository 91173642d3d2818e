"""What tests need from outside the repository."""

import os
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED_DATA = REPOSITORY.parent / "shared" / "data"


def missing(part):
    """Fail in CI, where every real part must be present; elsewhere skip and say why."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{part} is missing", pytrace=False)
    pytest.skip(f"{part} is missing")


def untar(archive, folder):
    """Takes a path, or the bytes of a plain tar. Debian 12's `tarfile` has no filters, and later ones warn without."""
    folder.mkdir(parents=True, exist_ok=True)
    path, content = ("-", archive) if isinstance(archive, bytes) else (archive, None)
    subprocess.run(["tar", "-x", "--no-same-owner", "-f", path, "-C", folder], input=content, check=True)


def shared_data(relative):
    """A folder of reference cases, which lie beside the repository because their licences differ."""
    path = SHARED_DATA / relative
    if not path.exists():
        missing(f"The reference data ../shared/data/{relative}")
    return path


def shared_cases(relative, pattern="*"):
    """Names for `parametrize`; without the data, one name, so that `shared_data` can say what is missing."""
    return sorted(path.name for path in (SHARED_DATA / relative).glob(pattern)) or ["absent"]
