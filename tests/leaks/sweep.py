"""Asks every route of the application, as every role, at every stage."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass

from werkzeug.routing import Rule

from diva_platform import accounts
from diva_platform.accounts import sessions
from diva_platform.api import context
from diva_platform.server.app import create_app
from tests.leaks import addresses, bodies
from tests.leaks import markers as m
from tests.leaks.scenario import CONTEST

_ACTS = {m.Stage.RELEASED: "release", m.Stage.CLOSED: "close"}
DECOY = "zqdecoy"


@dataclass(frozen=True)
class Reply:
    stage: m.Stage
    role: str
    method: str
    rule: Rule
    values: dict
    url: str
    # The markers in the request's body.
    sent: list
    status: int
    # Its headers and body.
    text: str

    def __repr__(self):
        return f"{self.method} {self.url} as {self.role} when {self.stage.name}: {self.status}"

    @property
    def news(self):
        """Its text without what was asked, which a refusal may repeat."""
        text = self.text
        for asked in sorted([*map(str, self.values.values()), *self.sent], key=len, reverse=True):
            text = text.replace(asked.lower(), "") if self.status >= 300 and len(asked) > 5 else text
        return text


def _can_wait(values):
    """A run or a hidden item that the release shows wrongly is still shown at the next stage, and is found there."""
    return "run_id" in values or m.HIDDEN_ITEM in values.get("item", "")


class Sweep:
    """The application runs in this process, on the stopped server's home. Whatever a request changes is undone."""

    def __init__(self, scenario):
        self.scenario, self.replies, self.decoys = scenario, [], []
        self.app = create_app(scenario.server.store.settings)
        self.store = self.app.extensions[context.EXTENSION].store
        self.tokens = {
            user.name: user.token for user in (scenario.organizer, scenario.team, scenario.rival, scenario.host)
        }
        with self.store.write() as session:
            ids = {role: accounts.get(session, role).id for role in self.tokens}
            self.cookies = {role: sessions.begin(session, account_id) for role, account_id in ids.items()}
            self.cookies[m.ANONYMOUS] = sessions.new_key()
            self.things = list(addresses.things_in(session))
        self.client = self.app.test_client(use_cookies=False)

    def run(self):
        requests = [
            (rule, values, query)
            for rule in self.app.url_map.iter_rules()
            for values in addresses.fillings(rule, self.things)
            for query in bodies.queries(rule)
        ]
        with closing(sqlite3.connect(self.store.engine.url.database)) as live, closing(sqlite3.connect("")) as saved:
            for stage in m.Stage:
                self._reach(stage)
                live.backup(saved)
                asked = [one for one in requests if stage is not m.Stage.RELEASED or not _can_wait(one[1])]
                self._read(stage, asked)
                self._write(stage, asked, undo=lambda: saved.backup(live))
        return self

    def json(self, role, method, address, **options):
        """`address` is below /api."""
        reply = self.client.open(f"/api/{address}", method=method, auth=(role, self.tokens[role]), **options)
        assert reply.status_code < 300, reply.text
        return reply.json

    def _reach(self, stage):
        if act := _ACTS.get(stage):
            self.json(m.ORGANIZER, "POST", f"competitions/{CONTEST}/phases/final/{act}")

    def _read(self, stage, requests):
        tried = set()
        for rule, values, query in requests:
            # The organizer goes first, so that whatever is cached holds the secrets.
            is_cached = "task" in values or "phase" in query
            for role in self._roles(stage, with_organizer=is_cached or stage is m.Stage.UNRELEASED):
                if "GET" in rule.methods:
                    self.replies.append(reply := self._ask(stage, role, "GET", rule, values, query))
                    if stage is m.Stage.CLOSED and role == m.TEAM and m.HIDDEN_ITEM in values.get("item", ""):
                        decoy = values | {"item": values["item"].replace(m.HIDDEN_ITEM, DECOY)}
                        self.decoys.append((reply, self._ask(stage, role, "GET", rule, decoy, query)))
                # Flask answers these by itself, from the rule and from GET.
                for method in rule.methods & {"HEAD", "OPTIONS"} if (id(rule), role) not in tried else ():
                    self.replies.append(self._ask(stage, role, method, rule, values, query))
                tried.add((id(rule), role))

    def _write(self, stage, requests, undo):
        accepted = set()
        for rule, values, query in requests:
            for method in rule.methods - {"GET", "HEAD", "OPTIONS"}:
                # The organizer only shows that a request is well formed.
                is_unproven = stage is m.Stage.UNRELEASED and (id(rule), method) not in accepted
                for role in self._roles(stage, with_organizer=is_unproven):
                    self.replies.append(reply := self._ask(stage, role, method, rule, values, query))
                    if reply.status < 400:
                        accepted.add((id(rule), method))
                        undo()

    @staticmethod
    def _roles(stage, *, with_organizer):
        # What a release adds for a host is what it adds for the rival.
        return (
            [m.ORGANIZER] * with_organizer + [m.TEAM, m.RIVAL, m.ANONYMOUS] + [m.HOST] * (stage is m.Stage.UNRELEASED)
        )

    def _ask(self, stage, role, method, rule, values, query):
        """A page gets the role's cookie, and any other route its token."""
        key, options = self.cookies[role], {}
        if rule.endpoint.startswith("site."):
            headers = {"Cookie": f"{context.COOKIE}={key}"}
        else:
            headers = {"Authorization": f"Bearer {self.tokens[role]}"} if role in self.tokens else {}
        if method not in ("GET", "HEAD", "OPTIONS"):
            options = bodies.options(self.scenario, rule, role, sessions.csrf_token(key))
        headers |= options.pop("headers", {})
        _, path = rule.build(values)
        with self.client.open(path, method=method, query_string=query, headers=headers, **options) as reply:
            reply.headers.pop("Content-Length", None)
            text = f"{reply.headers}".lower() + m.text_of(reply.data)
            sent = re.findall(r"zq[a-z]+", str(options.get("json")))
            return Reply(stage, role, method, rule, values, reply.request.full_path, sent, reply.status_code, text)
