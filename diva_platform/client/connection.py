"""HTTP to one server."""

import filecmp
import logging
import os
import tempfile
import time
import zipfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import requests
from requests_toolbelt import MultipartEncoder

from diva_evaluators.file_names import from_local
from diva_evaluators.pairing import files_below
from diva_platform.client import login
from diva_platform.errors import DivaError, Invalid

Json = dict[str, Any]
# Text, a file, or a file's name with its content.
Part = str | Path | tuple[str, Path | bytes]
# Each field's name and part.
Form = Sequence[tuple[str, Part]]
DEFAULT_URL = "http://127.0.0.1:8000"
# The wait for an answer has no limit, because the pull of a private image happens within its request.
_TIMEOUT = (10, None)
_OUTAGE_SECONDS = 120


class ApiError(DivaError):
    """The server's refusal, with its `status`, `code`, `message` and `details`. Status 0 means no answer."""

    def __init__(self, status: int, code: str, message: str, details: Sequence[str] = ()) -> None:
        super().__init__(message, details)
        self.status, self.code = status, code

    @property
    def is_outage(self) -> bool:
        return self.status in (0, 502, 503, 504)


def path(*parts: object) -> str:
    return "/".join(quote(str(part), safe="") for part in parts)


def sendable(name: str) -> str:
    """A file's name need not be UTF-8, as when it came out of an old ZIP."""
    return from_local(os.fsencode(name).decode(errors="replace"))


def open_part(source: Path, files: ExitStack) -> tuple[str, IO[bytes]]:
    """Its name and its content. A folder goes as a ZIP."""
    if not source.is_dir():
        return sendable(source.name), files.enter_context(source.open("rb"))
    packed = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for name, file in files_below(source).items():
            archive.write(file, sendable(name))
    packed.seek(0)
    return sendable(f"{source.resolve().name}.zip"), packed


def _opened(part: Part, files: ExitStack) -> str | tuple[str, IO[bytes] | bytes]:
    if isinstance(part, tuple):
        name, content = part
        return sendable(name), files.enter_context(content.open("rb")) if isinstance(content, Path) else content
    return open_part(part, files) if isinstance(part, Path) else part


class Connection:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        saved = login.load()
        self.url = (
            (url or os.environ.get("DIVA_URL") or saved.get("url") or DEFAULT_URL).rstrip("/").removesuffix("/api")
        )
        # A saved token is never sent to another server than its own.
        token = token or os.environ.get("DIVA_TOKEN") or (saved.get("token") if saved.get("url") == self.url else None)
        self.token = token.strip() if token else None
        if not self.url.lower().startswith(("http://", "https://")):
            raise Invalid(f"The server's address, {self.url}, must start with http:// or https://.")
        if self.token and not self.token.isascii():
            raise Invalid("The token holds a character that no token has, such as a curly quote. Copy it again.")
        # Takes what the user should be told. Unless logging is set up, that goes to standard error.
        self.notify: Callable[[str], None] = logging.getLogger("diva_platform.client").warning
        self._http = requests.Session()
        for scheme in ("http://", "https://"):
            self._http.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=64))
        if self.token:
            self._http.auth = ("token", self.token)

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, address: str, **options: Any) -> requests.Response:
        """`address` is below /api, or a link from a reply."""
        # Behind a proxy the server may not know its public name, and the token must go nowhere else.
        below_api = address.partition("/api/")[2] if "://" in address else address
        options.setdefault("timeout", _TIMEOUT)
        try:
            response = self._http.request(method, f"{self.url}/api/{below_api}", **options)
        except requests.RequestException as error:
            cause = f"No answer from {self.url} ({type(error).__name__}). Is the server running, and DIVA_URL right?"
            raise ApiError(0, "no-answer", cause) from error
        if not response.ok:
            raise self._refusal(response)
        return response

    def get(self, address: str, **query: object) -> Json:
        return self.send("GET", address, params=query)

    def send(self, method: str, address: str, **options: Any) -> Json:
        response = self.request(method, address, **options)
        try:
            reply: Json = response.json()
        except ValueError:
            raise self._refusal(response) from None
        return reply

    def post(self, address: str, body: Json | None = None) -> Json:
        return self.send("POST", address, json={key: value for key, value in (body or {}).items() if value is not None})

    def post_form(self, address: str, form: Form, headers: dict[str, str] | None = None, method: str = "POST") -> Json:
        """Streams the files, whatever their size. A folder goes as a ZIP."""
        if not form:
            return self.send(method, address, headers=headers)
        with ExitStack() as files:
            body = MultipartEncoder([(name, _opened(part, files)) for name, part in form])
            return self.send(method, address, data=body, headers={"Content-Type": body.content_type, **(headers or {})})

    def each(self, address: str, key: str, **query: object) -> Iterator[Json]:
        """Every row of a paged list."""
        page = self.get(address, **{"per_page": 1000} | query)
        yield from page[key]
        while page["next"]:
            page = self.get(page["next"])
            yield from page[key]

    def follow(self, state: Json, is_over: Callable[[Json], bool], wait_seconds: int = 30) -> Iterator[Json]:
        """Yields each state of a thing with a `url`, up to its last. It keeps trying while the server restarts."""
        pause, answered = 0.0, time.monotonic()
        yield state
        while not is_over(state):
            time.sleep(pause)
            pause = min(max(pause * 1.3, 0.05), 0.5)
            try:
                state = self.send("GET", state["url"], headers={"Prefer": f"wait={wait_seconds}"})
            except ApiError as error:
                if not error.is_outage or time.monotonic() - answered > _OUTAGE_SECONDS:
                    raise
            else:
                answered = time.monotonic()
                yield state

    def wait(self, state: Json, is_over: Callable[[Json], bool]) -> Json:
        return deque(self.follow(state, is_over), maxlen=1).pop()

    def download(self, address: str, target: Path, is_whole: Callable[[Path], bool] = Path.exists) -> Path:
        """The file appears whole or not at all. Give `is_whole` for a reply that comes without its length."""
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.part")
        try:
            with suppress(requests.RequestException):
                with partial.open("wb") as file, self.request("GET", address, stream=True) as response:
                    file.writelines(response.iter_content(2**20))
                if is_whole(partial):
                    self.announce_replacement(target, partial)
                    return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        cause = f"The download of {target.name} broke off, and nothing was saved. Try again. If it breaks off again"
        raise ApiError(0, "no-answer", f"{cause}, the server's log has the cause.")

    def announce_replacement(self, target: Path, new: Path) -> None:
        """Call it before `new` takes the target's place. An equal file loses nothing, and is not mentioned."""
        if target.is_file() and not filecmp.cmp(target, new, shallow=False):
            self.notify(f"Replaced {target}, whose content was different.")

    def _refusal(self, response: requests.Response) -> ApiError:
        try:
            error = response.json()["error"]
            return ApiError(response.status_code, error["code"], error["message"], error.get("details", ()))
        except (ValueError, KeyError, TypeError):
            cause = f"{self.url} answered {response.status_code} {response.reason}, and not as this platform does."
            return ApiError(response.status_code, "unexpected-answer", cause)
