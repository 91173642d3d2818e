"""The status, the metrics, the log and the disk's reserve."""

import json
import logging
import shutil
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from diva_platform.operations import logs
from diva_platform.server.app import create_app
from diva_platform.settings import MEGABYTE, Settings
from diva_platform.store.models import Batch, Registration, Run, Submission
from tests.fixtures.contest import manifest
from tests.fixtures.server import User, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def ask(lived_in):
    """Sends a request to the stored home, with other settings, and with no server to start."""
    apps = []

    def send(who, method, address, settings=None, headers=None, **options):
        apps.append(app := create_app(replace(lived_in.store.settings, **settings or {})))
        token = {"Authorization": f"Bearer {lived_in.facts['tokens'][who]}"} if who else {}
        return app.test_client().open(f"/api/{address}", method=method, headers=token | (headers or {}), **options)

    yield send
    for app in apps:
        app.extensions["diva"].store.engine.dispose()


@pytest.mark.parametrize("address", ["status", "metrics"])
def test_only_organizers_may_watch(ask, address):
    assert [ask(who, "GET", address).status_code for who in (None, "ink", "organizer")] == [401, 403, 200]


def test_the_metrics_count_what_waits(ask):
    families = text_string_to_metric_families(ask("organizer", "GET", "metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for one in families for sample in one.samples}
    assert values["diva_queued_runs", "calls"] == 1 and values["diva_queue_age_seconds", "calls"] > 0
    assert values["diva_queued_runs", "batches"] == values["diva_workers",] == 0
    assert values["diva_submissions", "scored"] == 2


@pytest.mark.live
def test_a_running_server_shows_its_worker_and_logs_json_without_tokens(lived_in):
    lived_in.env["DIVA_LOG_LEVEL"] = "debug"
    organizer = User(lived_in.start(), "organizer", lived_in.facts["tokens"]["organizer"])
    [worker] = eventually(lambda: organizer.get("status")["workers"])
    assert worker["alive"] and worker["cpus"] > 0
    lived_in.anonymous.request("GET", f"v2/?api_key={organizer.token}")
    lived_in.stop()
    log = lived_in.log.read_text()
    entries = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert {"route": "/api/status", "status": 200, "account": "organizer"}.items() <= next(
        entry for entry in entries if entry.get("route") == "/api/status"
    ).items()
    assert any(worker["id"] in entry["message"] for entry in entries)
    assert organizer.token not in log


@pytest.mark.parametrize(
    "text",
    [
        "GET /api/v2/a?x=1&api_key=SECRET&y=2",
        "could not reach postgresql://diva:SE@CRET/SECRET@db:5432/diva",
        "Authorization: Bearer SECRETSECRETSECRET",
        "{'password': 'SECRET'}",
        '{"pull_token": "SECRET"}',
        "http://s3/b?X-Amz-Signature=SECRET",
        "the token diva_SECRET" + "x" * 37,
        "INSERT failed\n[parameters: ('SECRET', 1)]",
        "password authentication failed: known-SECRET",
    ],
)
def test_secrets_stay_out_of_messages_and_tracebacks(text):
    formatter = logs.JsonLines(Settings(database_url="postgresql://diva:known-SECRET@db/diva"))
    error = ValueError(text)
    line = formatter.format(logging.makeLogRecord({"msg": text, "exc_info": (ValueError, error, None)}))
    assert "SECRET" not in line and "\n" not in line
    assert logs.HIDDEN in json.loads(line)["message"] and logs.HIDDEN in json.loads(line)["exception"]


def test_ordinary_text_is_left_alone():
    text = "diva_platform.runs: the pull from http://127.0.0.1:5000/team/a@sha256:00 failed; the token is unknown"
    assert logs.redact(text) == text


@pytest.mark.parametrize(
    ("who", "address", "options"),
    [
        ("organizer", "files", {"data": {"note": "x"}, "content_type": "multipart/form-data"}),
        ("ink", "evaluators/text-localization", {"data": {"iou_threshold": "0.5"}}),
        ("ink", "methods", {"json": {"manifest": manifest("team/image")}}),
        ("ink", "competitions/words/submissions", {"data": {"a": "x"}, "content_type": "multipart/form-data"}),
        ("organizer", "competitions/words/batches", {"json": {}}),
    ],
)
def test_work_is_refused_before_the_disk_fills(ask, lived_in, who, address, options):
    def counts():
        with lived_in.store.read() as session:
            return [session.query(table).count() for table in (Run, Registration, Submission, Batch)]

    before, reply = counts(), ask(who, "POST", address, {"min_free_mb": 2**40}, **options)
    assert reply.status_code == 503 and "short of disk space" in reply.json["error"]["message"]
    assert counts() == before


def test_a_full_disk_still_answers_and_cancels(ask, lived_in):
    full = {"min_free_mb": 2**40}
    assert not ask("organizer", "GET", "status", full).json["disk"]["accepting_work"]
    assert ask("ink", "POST", f"runs/{lived_in.facts['queued']}/cancel", full).json["status"] == "cancelled"


def test_an_upload_that_would_break_into_the_reserve_is_refused_unread(ask, lived_in):
    spare = {"min_free_mb": shutil.disk_usage(lived_in.home).free / MEGABYTE - 1000}
    large = {"environ_overrides": {"CONTENT_LENGTH": str(1000 * MEGABYTE)}}
    assert ask("organizer", "POST", "files", spare, **large).status_code == 503


@pytest.mark.parametrize(("proxies", "origin"), [(0, "http://localhost/"), (1, "https://diva.example.org/")])
def test_links_follow_a_proxys_headers_only_if_it_is_trusted(ask, lived_in, proxies, origin):
    headers = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "diva.example.org"}
    run = ask("ink", "GET", f"runs/{lived_in.facts['call']}", {"proxies": proxies}, headers).json
    assert run["url"].startswith(origin)
