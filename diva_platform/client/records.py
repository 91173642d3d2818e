"""Notes in an output folder on what is done, so that the same call again does only what is left."""

import hashlib
import json
from pathlib import Path

from diva_platform.client.connection import Json


class Records:
    """A page's key is its stem. Other keys start with a slash, which no stem does."""

    def __init__(self, output_folder: Path) -> None:
        self._folder = output_folder / ".diva-done"

    def path(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode(errors="replace")).hexdigest()

    def read(self, key: str) -> Json:
        """A record that is missing or damaged is empty."""
        try:
            record = json.loads(self.path(key).read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        return record if isinstance(record, dict) else {}

    def write(self, key: str, record: Json) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self.path(key).with_suffix(".part")
        partial.write_text(json.dumps(record), encoding="utf-8")
        partial.replace(self.path(key))
