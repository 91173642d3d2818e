from typing import Self

from diva_platform.client.books import Book
from diva_platform.client.connection import ApiError, Connection, Json, path
from diva_platform.client.methods import Method
from diva_platform.client.runs import Run


class Client:
    """Without arguments it reads DIVA_URL and DIVA_TOKEN, or what `diva login` saved."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.connection = Connection(url, token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def method(self, name: str) -> Method:
        """`owner/name` or `owner/name/version`. A bare name is your own, else a bundled method or an evaluator."""
        parts = name.split("/")
        if len(parts) == 1 or (len(parts) == 2 and parts[1].isdecimal()):
            owners = [self.connection.get("me")["name"], "diva"] if self.connection.token else ["diva"]
            addresses = [path("methods", owner, *parts) for owner in owners] + [path("evaluators", *parts)]
        else:
            addresses = [path("methods", *parts)]
            if parts[0] == "diva":
                addresses.append(path("evaluators", *parts[1:]))
        for address in addresses:
            try:
                return Method(self.connection, self.connection.get(address))
            except ApiError as error:
                if error.status != 404:
                    raise
        raise ApiError(404, "not-found", f"There is no method or evaluator {name!r} that you may see.")

    def evaluator(self, name: str) -> Method:
        """`name` or `name/version`."""
        return Method(self.connection, self.connection.get(path("evaluators", *name.split("/"))))

    def catalogue(self, words: str = "") -> list[Json]:
        """The descriptions of the methods and evaluators that hold all the words."""
        return [one for kind in ("methods", "evaluators") for one in self.connection.each(kind, kind, q=words)]

    def run(self, run_id: str) -> Run:
        return Run(self.connection, self.connection.get(path("runs", run_id)))

    def book(self, book_id: str) -> Book:
        return Book(self.connection, self.connection.get(path("books", book_id)))

    def books(self) -> list[Book]:
        """Your books, newest first."""
        return [Book(self.connection, book) for book in self.connection.each("books", "books")]

    def leaderboard(self, competition: str, task: str, *, phase: str | None = None, sort: str | None = None) -> Json:
        """The API's leaderboard, with the entries of all its pages. `sort` names a column, such as `seconds`."""
        return self._whole_ranking(path("competitions", competition, "leaderboards", task), phase, sort)

    def overall_ranking(self, competition: str, *, phase: str | None = None, sort: str | None = None) -> Json:
        """The ranking of teams across the competition's tasks, with the entries of all its pages."""
        return self._whole_ranking(path("competitions", competition, "overall"), phase, sort)

    def _whole_ranking(self, address: str, phase: str | None, sort: str | None) -> Json:
        page = leaderboard = self.connection.get(address, phase=phase, sort=sort, per_page=1000)
        while page["next"]:
            page = self.connection.get(page["next"])
            leaderboard["entries"] += page["entries"]
        return leaderboard | {"next": None}
