import hashlib
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from diva_platform import accounts
from diva_platform.catalog import fetching, pinning, registrations
from diva_platform.errors import Invalid
from diva_platform.manifests.loading import from_json
from diva_platform.operations import damage, garbage, referenced_files
from diva_platform.runs.machine import Machine
from diva_platform.store.models import AuditEntry, Base, MethodVersion, Purpose, Run
from diva_platform.worker import queues
from tests.fixtures.contest import SHOUT, TEXT, manifest
from tests.fixtures.engine import digest_of, tar_of
from tests.fixtures.server import run_diva
from tests.operations import stored_homes

pytestmark = pytest.mark.slow

DAY = timedelta(days=1)


def pull(machine, name):
    return pinning.pull(machine, pinning.sources_of(machine.store.settings, name), None)


def collect(store, *, grace=DAY, image_grace=DAY, dry_run=False):
    return garbage.collect(store, grace=grace, image_grace=image_grace, dry_run=dry_run)


def age(*paths):
    for path in paths:
        os.utime(path, (time.time() - 2 * DAY.total_seconds(),) * 2)


def age_blobs(store):
    age(*store.blobs.folder.glob("??/*"))


def test_expired_calls_go_with_their_files_and_leftovers_too(lived_in):
    store, env = lived_in.store, lived_in.env | {"DIVA_CALL_RETENTION_DAYS": "0"}
    [report] = lived_in.facts["downloads"].values()
    stray = store.blobs.put_bytes("stray", b"nothing names this")["sha256"]
    old, new = store.settings.scratch / "upload-old", store.settings.scratch / "upload-new"
    old.touch()
    new.touch()
    age(old)
    age_blobs(store)
    fresh = store.blobs.put_bytes("fresh", b"its row is yet to be written")["sha256"]
    paths = [old, *map(store.blobs.path, [report, stray, fresh]), new]

    tried = json.loads(run_diva("gc", "--dry-run", "--json", env=env).stdout)
    assert tried["calls"] == 1 and tried["files"]["count"] >= 1
    assert all(path.exists() for path in paths)
    assert json.loads(run_diva("gc", "--json", env=env).stdout)["calls"] == 1
    assert [path.exists() for path in paths] == [False, False, False, True, True]


def test_a_file_is_found_in_a_new_table_and_in_folders_within_folders(lived_in):
    store, blobs = lived_in.store, lived_in.store.blobs
    leaf = blobs.put_bytes("leaf", b"deep down")
    folder = blobs.put_folder("outer", {"inner": blobs.put_folder("inner", {"leaf": leaf})})
    table = sa.Table("of_a_later_release", Base.metadata, sa.Column("anything", sa.JSON))
    try:
        with store.write() as session:
            table.create(session.connection())
            session.execute(table.insert().values(anything={"a": [{"b": folder}, {"sha256": "../..", "size": 1}]}))
        age_blobs(store)
        collect(store)
        assert blobs.path(leaf["sha256"]).exists()
    finally:
        Base.metadata.remove(table)
    assert collect(store).files.count == 3


def test_a_file_that_is_sent_again_during_a_collection_stays(lived_in, monkeypatch):
    store, referenced = lived_in.store, referenced_files.referenced
    stored = store.blobs.put_bytes("page", b"a page")
    age_blobs(store)

    def then_sent_again(*arguments):
        found = referenced(*arguments)
        store.blobs.put_bytes("page", b"a page")
        return found

    monkeypatch.setattr(referenced_files, "referenced", then_sent_again)
    collect(store)
    assert store.blobs.has(stored["sha256"])


@pytest.mark.long
def test_on_postgresql_and_s3(new_server, postgresql, s3):
    (store := new_server(DIVA_DATABASE_URL=postgresql.new_database(), DIVA_BLOB_URL=s3.new_url()).store).migrate()
    named, _ = (store.blobs.put_bytes("file", content) for content in (b"named", b"stray"))
    with store.write() as session:
        session.add(AuditEntry(actor="a", action="b", subject="c", details={"file": named}))
    assert collect(store).files.count == 0
    assert collect(store, grace=-DAY).files == garbage.Freed(1, 5)
    assert [blob.sha256 for blob in store.blobs.entries()] == [named["sha256"]]
    assert damage.affected_records(store, {named["sha256"]}) == {}


@pytest.mark.live
@pytest.mark.long
def test_scoring_goes_on_beside_collections(lived_in):
    age_blobs(lived_in.store)
    lived_in.start()
    with ThreadPoolExecutor(1) as users:
        work = users.submit(stored_homes.check_whole, lived_in, lived_in.facts)
        while not work.done():
            collect(lived_in.store)
            time.sleep(0.1)
        work.result()


def test_only_images_that_nobody_can_miss_leave_the_engine(new_server, start_engine, tiny_images, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", (own := start_engine()).host)
    client, registries = own.client, {"DIVA_REGISTRIES": str(tiny_images.registry)}
    here, other = (Machine(new_server(DIVA_KEEP_IMAGES=keep, **registries).store) for keep in ("true", "false"))
    here.store.migrate()
    other.store.migrate()

    def register(name, pinned, *, bundled=False):
        with here.store.write() as session:
            document = from_json(manifest("some/image", name, command="/app/run.sh in.txt out.txt"))
            return registrations.add_version(session, accounts.bundled(session), document, pinned, bundled=bundled)

    def load(tag, layers):
        config = json.loads(tiny_images.parts()[0])
        config["rootfs"]["diff_ids"] = [digest_of(layer) for layer in layers]
        client.images.load(tiny_images.archive_of(json.dumps(config).encode(), layers, tags=[tag]))
        return here.backend.find(tag)

    pushed = {name: tiny_images.push(SHOUT) for name in ("unused", "busy", "tagged", "shared", "in-a-container")}
    versions = {name: register(name, pull(here, reference)) for name, reference in pushed.items()}
    ids = {name: version.image_id for name, version in versions.items()}
    client.api.tag(ids["tagged"], "a-persons-own")
    pull(other, pushed["shared"])
    client.api.create_container(ids["in-a-container"], network_disabled=True)
    ids["unknown"] = client.images.load(tiny_images.archive(SHOUT))[0].id
    for release in ("old", "new"):
        base, top = (tar_of({f"{release}-{part}": ""}) for part in ("base", "top"))
        ids[f"{release}-libraries"] = load(f"diva-bundled/libraries:{release}", [base]).id
        image = load(f"diva-bundled/methods:{release}", [base, top])
        ids[f"{release}-methods"] = register("bundled", pinning.keep(here, image), bundled=True).image_id
    with here.store.write() as session:
        fields = {"inputs": {}, "values": {}, "limits": {}, "priority": 1}
        session.add(Run(version_id=versions["busy"].id, purpose=Purpose.ITEM, **fields))

    def gone():
        return {name for name, image_id in ids.items() if not here.backend.find(image_id)}

    assert collect(here.store).images.count == 0
    assert collect(here.store, image_grace=timedelta(0), dry_run=True).images.count == 3
    assert gone() == set()
    assert collect(here.store, image_grace=timedelta(0)).images.count == 3
    assert gone() == {"unused", "old-methods", "old-libraries"}

    with here.store.read() as session:
        here.prepare(session.get(MethodVersion, versions["unused"].id))
    assert "unused" not in gone()
    for machine in (here, other):
        machine.close()


def test_images_that_never_became_a_version_are_freed(new_server, start_engine, tiny_images, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", (own := start_engine()).host)
    machine = Machine(store := new_server(DIVA_KEEP_IMAGES="true", DIVA_REGISTRIES=str(tiny_images.registry)).store)
    store.migrate()
    queues.migrate(store)
    real_pull = pinning.pull

    def request(name, **parts):
        with store.write() as session:
            document = from_json(manifest(name))
            owner = accounts.bundled(session)
            return registrations.request(session, accounts.OPERATOR, owner, document, registrations.Parts(**parts)).id

    def prepare(registration_id, *, after_pull=lambda: None):
        monkeypatch.setattr(pinning, "pull", lambda *arguments: (real_pull(*arguments), after_pull())[0])
        fetching.prepare(machine, registration_id)
        with store.read() as session:
            return registrations.get(session, registration_id)

    def withdraw():
        with store.write() as session:
            registrations.refuse(session, registrations.get(session, withdrawn), {"message": "Withdrawn."})

    def on_engine():
        return set(own.client.api.images(quiet=True))

    own.client.images.load(tiny_images.archive(SHOUT))
    kept = prepare(request(shouter := tiny_images.push(SHOUT))).version_id
    staying, files = on_engine(), {blob.sha256 for blob in store.blobs.entries()}
    for image in (tiny_images.push(SHOUT), shouter):
        prepare(withdrawn := request(image), after_pull=withdraw)
    assert prepare(request(tiny_images.push(None))).error
    archive = store.blobs.put_bytes("image.tar", tiny_images.archive(None))
    assert prepare(request(registrations.ARCHIVE_IMAGE, archive=archive)).error
    with pytest.raises(Invalid):
        request(image := tiny_images.push(None), image=pull(machine, image))
    assert len(on_engine() - staying) == 4

    assert collect(store, grace=-DAY).images.count == 4
    assert (on_engine(), {blob.sha256 for blob in store.blobs.entries()}) == (staying, files)

    late = prepare(request(tiny_images.push(SHOUT)), after_pull=lambda: collect(store)).version_id
    # That collection took it for a rejected one, so its first run loads it again.
    with store.read() as session:
        machine.prepare(session.get(MethodVersion, late))
    assert late not in (None, kept) and len(on_engine() - staying) == 1
    machine.close()


def test_a_callers_parameters_are_never_taken_for_a_stored_file(platform):
    team, like_a_file = platform.user(), {"sha256": "a" * 64, "size": 1, "folder": "yes"}
    ports = {
        name: {"type": "text" if name != "size" else "integer", "default": one} for name, one in like_a_file.items()
    }
    command = ["run", "in.txt", "out.txt", "{sha256}", "{size}", "{folder}"]
    method = team.register(manifest("shout", inputs={"text": "in.txt"} | ports, command=command))
    assert team.request("POST", method["url"], files=TEXT).ok
    sample = {"manifest": json.dumps(manifest("copy", inputs={"text": "in.txt"} | ports, command=command))}
    sample |= {f"sample.{name}": one for name, one in like_a_file.items()}
    assert team.request("POST", "methods", data=sample, files={"sample.text": ("a.txt", "a sample")}).ok
    with platform.store.read() as session:
        found = referenced_files.referenced(session.connection(), platform.store.blobs)
    assert found.lost_indexes == set() and hashlib.sha256(b"a sample").hexdigest() in found.hashes
