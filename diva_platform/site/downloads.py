"""Links to files, which are saved under the name of the input or item that they belong to."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from urllib.parse import urlencode

from diva_platform.schemas.files import MAX_STEM
from diva_platform.site.filters import api_path
from diva_platform.store.models import Json


def named_after(files: Mapping[str, Json], stem: str, *, with_key: bool = False) -> list[Json]:
    """Returns each file with its `key`, and with the `name` and `url` by which to save it.

    The name is STEM.EXTENSION, or STEM-KEY.EXTENSION if `with_key` is set or two files have that extension.
    The files in a folder keep their own names.
    """
    suffixes = {key: PurePosixPath(file["name"]).suffix for key, file in files.items() if "files" not in file}
    uses = Counter(suffix.casefold() for suffix in suffixes.values())
    links: list[Json] = []
    for key, file in files.items():
        if "files" in file:
            links += [one | {"key": key, "url": api_path(one["url"])} for one in file["files"].values()]
            continue
        own = (f"{stem}-{key}" if with_key or uses[suffixes[key].casefold()] > 1 else stem)[-MAX_STEM:]
        url = f"{api_path(file['url'])}?{urlencode({'stem': own})}"
        links.append(file | {"key": key, "name": own + suffixes[key], "url": url})
    return links


def named_after_input(files: Mapping[str, Json], inputs: Iterable[str]) -> list[Json]:
    """The same for a run's outputs, given the names of its inputs. The key keeps a result apart from its input."""
    return named_after(files, PurePosixPath(next(iter(inputs), "result")).stem, with_key=True)
