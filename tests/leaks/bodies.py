"""What to send to each route, so that a request gets past validation and as far as the policy."""

import hashlib
import io
import re

from diva_platform.files.archive_format import OPTIONS
from tests.divaservices.clients import inline
from tests.fixtures.contest import manifest
from tests.leaks import markers as m
from tests.leaks.scenario import CONTEST, COPY, HIDDEN_ITEMS, PIECE, PORTS, UPLOAD, ZIP, call_files, page_list, png

PASSWORD = "a long password"


def endpoint_of(rule):
    """A function with several rules has an endpoint for each."""
    return re.sub(r"_\d+$|(?<=^methods\.call)_.*|(?<=^book_calls\.add_book)_for_.*", "", rule.endpoint)


def act_of(rule):
    return endpoint_of(rule).rpartition(".")[2]


def queries(rule):
    phases = [{"phase": phase} for phase in ("practice", "final", "standing")]
    if rule.endpoint == "site.leaderboards.leaderboard":
        return [*phases, *({"phase": "final", "columns": part} for part in ("classes", "metrics"))]
    if "/leaderboards/" in rule.rule or "/overall" in rule.rule or rule.rule.endswith("/report.html"):
        return [{}, *phases]
    if rule.endpoint == "site.datasets.dataset":
        return [{}, {"split": "test"}]
    if rule.rule.endswith("/archive.zip"):
        return [{}, dict.fromkeys(OPTIONS, "true")]
    if rule.endpoint == "runs.list_runs":
        return [{}, {"all": "true"}, {"account": "team"}]
    return [{}]


def form(files):
    return {"data": {port: (io.BytesIO(content), name) for port, (name, content) in files.items()}}


def options(scenario, rule, role, csrf_token):
    """For the test client. A route that is not listed gets an empty JSON object."""
    endpoint = act_of(rule) if rule.endpoint.startswith("divaservices.") else endpoint_of(rule)
    if endpoint.startswith("site."):
        name = "newcomer" if endpoint.endswith("sign_up") else role
        return {"data": {"name": name, "password": PASSWORD, "csrf_token": csrf_token}}
    if endpoint == "methods.call":
        return form(
            call_files() if "owner" in rule.arguments else dict.fromkeys(("truth", "prediction"), ("a.txt", b"ink"))
        )
    if endpoint == "book_calls.add_book":
        return form(call_files() if "owner" in rule.arguments else page_list() | {"truth": ("a.txt", b"ink")})
    if endpoint == "book_calls.add_book_pages":
        return form(page_list(2))
    if endpoint == "books.put_book_page":
        return form({"page": ("new.png", png())})
    if endpoint == "online.answer_item":
        return {"data": {"item": next(iter(HIDDEN_ITEMS)), "failed": "true"}}
    if endpoint in ("page_images.add_page_image", "folders.add_folder_files"):
        return form({"file": ("new.png", png())})
    if endpoint == "uploads.add_piece":
        return {"data": PIECE, "headers": {"Upload-Offset": "0"}}
    return {"json": _json(scenario).get(endpoint, {})}


def _json(scenario):
    image = f"{scenario.images.registry}/any/image:1"
    general = scenario.algorithm["general"]
    algorithm = scenario.algorithm | {"method": scenario.algorithm["method"] | {"imageName": image}}
    made = {"name": "made", "sources": [{"files": {"text": "{split}/{item}.txt"}}]}
    return {
        "accounts.sign_up": {"name": "newcomer", "password": PASSWORD},
        "accounts.log_in": {"name": m.RIVAL, "password": PASSWORD},
        "accounts.add_account": {"name": "newcomer", "organizer": True},
        "accounts.set_password": {"password": PASSWORD},
        "competitions.add_competition": {"manifest": scenario.competitions[CONTEST]},
        "phases.extend_phase": {"closes": "2100-01-01T00:00:00Z"},
        "phases.extend_for_team": {"closes": "2100-01-01T00:00:00Z"},
        "competitions.check_competition": {"manifest": scenario.competitions[CONTEST]},
        "folders.add_folder_zip": {"name": "a.zip", "pieces": [hashlib.sha256(ZIP).hexdigest()]},
        "folders.correct_dataset": {"dataset": CONTEST, "dry_run": True},
        "folders.make_dataset": {"manifest": made},
        "folders.preview_dataset": {"manifest": scenario.datasets[CONTEST]["manifest"], "based_on": 1},
        "manifests.convert_manifests": {"manifests": [made | {"kind": "dataset"}]},
        "markdown.preview_markdown": {"text": "Ink."},
        "news.post_news": {"title": "Ink", "text": "Ink."},
        "news.edit_news_item": {"title": "Ink"},
        "news.mark_news_seen": {"ids": []},
        "notes.share_with_team": {"note": "Try again."},
        "accounts.set_host": {"host": True},
        "datasets.add_dataset": scenario.datasets[CONTEST],
        "datasets.find_missing_files": {"sha256": []},
        "datasets.open_split": {"visibility": "public", "force": True},
        "entering.submit": {"task": COPY, "phase": "standing", "method": "team/closed"},
        "methods.publish_method": {"publish": "open-source", "source": "here"},
        "rescoring.verify_submissions": {"submissions": [scenario.closed_entry["id"]]},
        "registrations.register_method": {"manifest": manifest(image, **PORTS)},
        "registrations.register_evaluator": {"manifest": scenario.evaluator},
        "registrations.add_pipeline": {"manifest": scenario.wrapper | {"name": "another"}},
        "submissions.amend_submission": {"final": True},
        "submissions.disqualify_submission": {"reason": "Too late."},
        "tasks.add_task": {"manifest": scenario.task},
        "uploads.begin_upload": UPLOAD,
        # The DIVAServices protocol.
        "register": algorithm | {"general": general | {"name": "Another"}},
        "register_next_version": algorithm,
        "create": {"files": [inline("new.png", png())]},
        "add_files": {"files": [inline("new.png", png())]},
        "call": {"data": [{"text": f"{m.CALLERS_COLLECTION}/{m.CALLERS_FILE_NAME}.txt"}]},
    }
