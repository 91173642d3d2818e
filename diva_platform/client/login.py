"""What `diva login` saves."""

import json
import os
from pathlib import Path


def _file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "diva" / "login.json"


def load() -> dict[str, str]:
    saved: dict[str, str] = json.loads(_file().read_bytes()) if _file().exists() else {}
    return saved


def save(url: str, token: str) -> Path:
    path = _file()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.write_text(json.dumps({"url": url, "token": token}), encoding="utf-8")
    return path
