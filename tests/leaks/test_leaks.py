"""No secret reaches anyone who may not read it, by any route."""

import pytest
import sqlalchemy as sa
from werkzeug.routing import Map, Rule

from diva_platform.store.models import Item, Purpose, Run, Split, Visibility
from tests.fixtures.contest import zip_of
from tests.guard import reply_guard
from tests.leaks import addresses
from tests.leaks import markers as m
from tests.leaks.bodies import PASSWORD, act_of, form
from tests.leaks.scenario import CONTEST, HIDDEN_ITEMS, HOSTED, UNPUBLISHED, UNUSED, call_files, png
from tests.leaks.sweep import DECOY

# The roles have no passwords, whose hashes are slow.
NEVER_ACCEPTED = {"POST /api/tokens", "POST /login"}
HIDDEN = (Split.visibility == Visibility.HIDDEN, Split.dataset.has(name=CONTEST))
# Whichever test comes first waits for the whole contest and sweep.
pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def hidden_runs(sweep):
    with sweep.store.read() as session:
        return session.scalars(sa.select(Run).join(Split).where(*HIDDEN)).all()


@pytest.fixture(scope="module")
def secrets(scenario, sweep, hidden_runs):
    """The markers, and the hashes by which a guess at one could be confirmed."""
    with sweep.store.read() as session:
        items = session.scalars(sa.select(Item).join(Split).where(*HIDDEN)).all()
    files = [item.files for item in items] + [run.outputs for run in hidden_runs if run.purpose is Purpose.ITEM]
    hashes = {stored["sha256"] for by_port in files for stored in by_port.values()}
    return [*m.PLANTED, *map(m.Secret, hashes), m.Secret(scenario.digest, owner=m.TEAM)]


def test_no_route_tells_a_secret(sweep, secrets):
    leaks = [
        f"{secret.text} in {reply}"
        for reply in sweep.replies
        for secret in secrets
        if not secret.is_for(reply.role, reply.stage) and secret.text in reply.text and secret.text in reply.news
    ]
    assert not leaks, "\n".join(leaks)


def test_no_reply_told_a_secret_while_the_contest_ran(scenario, secrets):
    for team in (scenario.team, scenario.rival, scenario.host):
        assert team.replies
        for reply in team.replies:
            text = f"{reply.headers}".lower() + m.text_of(reply.content)
            told = [one.text for one in secrets if one.text in text and not one.is_for(team.name, m.Stage.UNRELEASED)]
            assert not told, f"{reply.request.method} {reply.url} as {team.name}"


def test_knowing_a_hidden_item_or_run_grants_nothing(sweep, hidden_runs):
    """This covers what can hold no marker, such as a picture's tile, a time or an exit status."""
    run_ids = {run.id for run in hidden_runs}
    asked = [
        reply
        for reply in sweep.replies
        if reply.values.get("run_id") in run_ids or m.HIDDEN_ITEM in reply.values.get("item", "")
        if reply.role != m.ORGANIZER and reply.method != "OPTIONS"
    ]
    assert asked
    assert [reply for reply in asked if reply.status < 300] == []


def test_a_hidden_item_is_refused_in_the_same_words_as_one_that_does_not_exist(sweep):
    assert sweep.decoys
    for real, decoy in sweep.decoys:
        assert (real.status, real.text.replace(m.HIDDEN_ITEM, DECOY)) == (decoy.status, decoy.text), real


def test_the_cache_confirms_no_guess_at_a_hidden_item_or_at_another_callers_upload(sweep):
    def is_cached(role, files):
        return sweep.json(role, "POST", "methods/team/closed", **form(files))["cached"]

    upload = call_files(m.CALLERS_UPLOAD, m.CALLERS_FILE_NAME)
    hidden = call_files(next(iter(HIDDEN_ITEMS.values())), m.HIDDEN_FILE_NAME)
    hidden["page"] = (hidden["page"][0], png(m.HIDDEN_PAGE))
    assert is_cached(m.RIVAL, upload)
    assert not is_cached(m.TEAM, upload)
    assert not is_cached(m.TEAM, hidden)
    assert not is_cached(m.HOST, hidden)


def test_the_search_confirms_no_guess_at_what_is_inside_a_method(sweep):
    def found(role, word):
        return sweep.json(role, "GET", f"methods?q={word}")["total"]

    assert found(m.TEAM, m.PRIVATE_DESCRIPTION) == 1
    for word in (m.PRIVATE_DESCRIPTION, m.CLOSED_IMAGE, m.CLOSED_COMMAND, m.CLOSED_ENVIRONMENT):
        assert found(m.RIVAL, word) == 0


def test_neither_a_participant_nor_a_host_takes_what_is_anothers(scenario):
    assert scenario.oversteps == {
        "add a task": 403,
        "add an evaluator": 403,
        "add an evaluator as a method": 422,
        "enter the closed method": 403,
        "enter a pipeline around it": 403,
        "enter for the team": 403,
        "register the image by name": "refused",
        "register the image by digest": "refused",
        "register the image by id": 422,
        "register the image by tag": 422,
        "as a host, use the hidden split": 403,
        "as a host, name the hidden files by their hashes": 422,
        "as a host, replace the evaluator": 403,
        "as a host, replace the task": 403,
        "as a host, register it by name": "refused",
        "as a host, register it by digest": "refused",
        "as a host, register it by id": 422,
        "as a host, register it by tag": 422,
    }


def test_only_these_acts_are_open_to_participants(sweep):
    """Any other, such as releasing results or opening a split, would hand the secrets out."""
    done = {role: set() for role in (m.ANONYMOUS, m.RIVAL, m.TEAM, m.HOST)}
    for reply in sweep.replies:
        is_hosts_own = reply.role == m.HOST and reply.values.get("name") in (HOSTED, UNPUBLISHED, UNUSED)
        if (
            reply.role in done
            and not is_hosts_own
            and reply.method not in ("GET", "HEAD", "OPTIONS")
            and reply.status < 400
        ):
            done[reply.role].add(act_of(reply.rule))
            # Nobody acts in another's name, but for calling a method.
            named = reply.values.get("account") or reply.values.get("owner")
            assert named in (None, reply.role) or act_of(reply.rule) in ("call", "add_book"), reply
    of_anyone = {"sign_up", "log_out", "call", "add_book", "create", "draw_item"}
    of_accounts = of_anyone | {"set_password", "replace_token", "join_competition", "accept_terms", "add_pipeline"}
    of_accounts |= {
        "register",
        "register_method",
        "publish_method",
        "withdraw_method_version",
        "delete",
        "begin_upload",
        "mark_news_seen",
        "delete_finished_calls",
    }
    assert done[m.ANONYMOUS] == of_anyone
    of_books = {"add_book_pages", "put_book_page", "cancel_book", "retry_book", "delete_book"}
    assert done[m.RIVAL] == of_accounts | of_books | {"add_files", "cancel_run", "delete_run"}
    of_entrants = {"submit", "amend_submission", "withdraw_submission", "add_piece", "cancel_upload"}
    of_entrants |= {"invite_teammate", "remove_teammate"}
    assert done[m.TEAM] == of_accounts | of_entrants | {"register_next_version"}
    without_methods = of_accounts - {"publish_method", "withdraw_method_version", "delete"}
    of_hosts = {"find_missing_files", "upload_files", "convert_manifests", "preview_markdown"}
    of_hosts |= {"add_folder_files", "add_folder_zip", "clear_folder", "make_dataset"}
    assert done[m.HOST] == without_methods | of_hosts


def test_no_request_crashes(sweep):
    assert [reply for reply in sweep.replies if reply.status >= 500] == []


# The rest shows that the tests above can fail.


def test_each_secret_is_found_by_those_who_may_read_it(sweep, secrets):
    def is_found(secret, role, stage):
        replies = (one for one in sweep.replies if (one.role, one.stage) == (role, stage) and one.status < 300)
        return any(secret.text in reply.text for reply in replies)

    unfound = [
        (secret.text, role)
        for secret in secrets
        for role, stage in [
            (m.ORGANIZER, m.Stage.UNRELEASED),
            (secret.owner, m.Stage.UNRELEASED),
            (secret.public_at and m.ANONYMOUS, secret.public_at),
        ]
        if role and not is_found(secret, role, stage)
    ]
    # A collection's name means something only within its account.
    assert unfound == [(m.CALLERS_COLLECTION, m.ORGANIZER)]


def test_every_route_was_given_a_request_that_it_accepts(sweep):
    """A route that refuses everyone has not been tested. Give it real parameters in addresses.py, or a body."""
    routes = {f"{method} {rule.rule}" for rule in sweep.app.url_map.iter_rules() for method in rule.methods - {"HEAD"}}
    accepted = {f"{reply.method} {reply.rule.rule}" for reply in sweep.replies if reply.status in (*range(300), 303)}
    assert routes - accepted == NEVER_ACCEPTED


def test_every_operation_gave_a_reply_of_success_that_was_validated(sweep):
    credentials = {"name": "newcomer", "password": PASSWORD}
    for address in ("/api/signup", "/api/tokens"):
        # The sweep's own address has failed to log in too often.
        assert (
            sweep.client.post(address, json=credentials, environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == 201
        )
    paths = sweep.app.extensions["diva"].fixed_routes()["paths"].values()
    declared = {item[method]["operationId"] for item in paths for method in item.keys() - {"parameters"}}
    assert declared - reply_guard.validated == set()


def test_a_route_with_an_unknown_parameter_fails_the_sweep(sweep):
    Map([rule := Rule("/api/runs/<run_id>/frames/<frame>")])
    with pytest.raises(addresses.Unfillable, match="frame"):
        addresses.fillings(rule, sweep.things)


def test_a_marker_is_found_inside_a_zip():
    assert m.HIDDEN_TRUTH in m.text_of(zip_of({"inner.zip": zip_of({"a.txt": m.HIDDEN_TRUTH.upper()})}))
