"""A small request is refused before it costs much."""

import io
import json
import struct
import tracemalloc
import zipfile
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import archives, text_files
from diva_evaluators.errors import BadFile
from diva_platform.errors import Invalid
from diva_platform.files import formats, json_limits, results
from diva_platform.manifests.loading import parse
from tests.fixtures.contest import zip_of

TASK = "{kind: task, name: t, arguments: i.png, inputs: {image: i.png}, outputs: {out: o.csv}, evaluator: e, rank: r, "
[TABLE_TASK] = parse(TASK + "wiring: {prediction: method.out}, results: {format: csv, key: id}}", "task.yaml")


@pytest.mark.parametrize("address", ["signup", "tokens", "methods", "http://localhost/api/v2/collections"])
@pytest.mark.parametrize("value", ["[" * 5000 + "]" * 5000, "[" * 500 + "]" * 500, "1" * 5000, "1" * 500])
def test_deep_json_and_long_numbers_are_refused(platform, address, value):
    body = f'{{"name": {value}, "manifest": {{"name": {value}}}}}'
    reply = platform.user().request("POST", address, data=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, "limit of 100" in reply.text) == (422, True)


scalars = (
    st.integers(-(10**99), 10**99) | st.floats(allow_nan=False) | st.text('[]{}"\\1a') | st.just("[" * 200 + "1" * 200)
)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text('[{"\\'), inner), max_leaves=8)


def depth_of(value):
    inner = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(depth_of, inner), default=0) if isinstance(inner, list) else 0


@given(values)
def test_only_the_nesting_of_the_json_itself_counts(value):
    def wrapped(depth):
        return ("[" * depth + json.dumps(value) + "]" * depth).encode()

    json_limits.check(wrapped(json_limits.MAX_DEPTH - depth_of(value)))
    with pytest.raises(Invalid):
        json_limits.check(wrapped(json_limits.MAX_DEPTH - depth_of(value) + 1))


@pytest.mark.parametrize(
    ("tables", "text", "most_read", "cause"),
    [
        (10, "id,x\n" + "a,1\n" * 200_000, 0, "1000000 lines in all"),
        (10, "id,x\n" + "a,1\n" * 50_000, 1, "limit of 10002 rows"),
        (500, "id" + "," * 2000 + "\n" + ",\n" * 1000, 2, "cells"),
        (500, "no,key\n1,2\n", 20, "the rest were not read"),
    ],
    ids=["lines", "rows", "cells", "malformed"],
)
def test_the_limits_on_tables_hold_for_the_whole_upload(tmp_path, monkeypatch, tables, text, most_read, cause):
    (table := tmp_path / "table").write_text(text)
    read, stream_csv = [], text_files.stream_csv
    monkeypatch.setattr(text_files, "stream_csv", lambda path: read.append(path) or stream_csv(path))
    files = {f"table-{number}.csv": table for number in range(tables)}
    found = results.read_results(files, TABLE_TASK, {"a": None, "b": None}, tmp_path)
    assert cause in found.problems()[0]
    assert len(read) <= most_read


@pytest.mark.parametrize(
    ("start", "piece", "times", "cause"),
    [
        ("id,v,w\n", "ab,cd,ef\n", 300_000, "limit of 10002 rows"),
        ("id,v\na", "," * 90_000 + '"\n"', 50, "The row at line 13 has more than"),
        ("id,v\n", "ab," * 150_000 + "\n", 9, "limit of 100000 columns"),
    ],
    ids=["many rows", "one row of many lines", "wide rows"],
)
@pytest.mark.slow
def test_a_table_is_refused_before_it_is_parsed_whole(tmp_path, start, piece, times, cause):
    (table := tmp_path / "table").write_text(start + piece * times)
    tracemalloc.start()
    try:
        found = results.read_results({"table.csv": table}, TABLE_TASK, {"a": None, "b": None}, tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert cause in found.malformed[0]
    assert peak < 30 * 2**20


def png_of_empty_chunks(count):
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sI", 0, b"abCd", zlib.crc32(b"abCd")) * count


def problems_of_copies(tmp_path, suffix, content, copies):
    [task] = parse(TASK.replace("o.csv", f"o.{suffix}") + "wiring: {prediction: method.out}}", "task.yaml")
    (path := tmp_path / "result").write_bytes(content)
    items = dict.fromkeys(f"p{number}" for number in range(copies))
    return results.read_results({f"{item}.{suffix}": path for item in items}, task, items, tmp_path).problems()


@pytest.mark.slow
def test_a_png_of_countless_chunks_is_refused(tmp_path):
    [problem] = problems_of_copies(tmp_path, "png", png_of_empty_chunks(formats.MAX_PNG_CHUNKS + 1), 1)
    assert "limit of 250000 chunks" in problem


@pytest.mark.parametrize(
    ("suffix", "start", "checked"), [("json", b"]", 16), ("xml", b"<<", 64), ("png", b"", 5)], ids=range(3)
)
@pytest.mark.slow
def test_files_past_the_budget_of_an_upload_are_left_to_the_evaluator(tmp_path, suffix, start, checked):
    broken = png_of_empty_chunks(200_000) if suffix == "png" else start.ljust(2**20)
    assert len(problems_of_copies(tmp_path, suffix, broken, checked + 2)) == checked


def test_a_large_xml_file_is_left_to_the_evaluator(tmp_path):
    assert problems_of_copies(tmp_path, "xml", b"<a>" * 3 * 2**20, 1) == []


def test_xml_is_not_followed_to_any_depth(tmp_path):
    [problem] = problems_of_copies(tmp_path, "xml", b"<a>" * 5000 + b"</a>" * 5000, 1)
    assert "depth" in problem


def test_members_are_counted_before_any_is_looked_at(tmp_path, monkeypatch):
    content = zip_of({"a": ""})
    start, end = content.index(b"PK\x01\x02"), content.index(b"PK\x05\x06")
    directory = content[start:end] * (archives.MAX_MEMBERS + 1)
    # The record at the end claims a single member, which zipfile does not go by.
    last = struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 1, 1, len(directory), start, 0)
    (tmp_path / "many.zip").write_bytes(content[:start] + directory + last)
    monkeypatch.setattr(zipfile, "ZipInfo", None)
    with pytest.raises(BadFile, match=f"The limit is {archives.MAX_MEMBERS}"):
        archives.extract(tmp_path / "many.zip", tmp_path / "out")


def test_the_zips_of_an_upload_share_their_limits(platform, monkeypatch):
    contest, team = platform.contest(), platform.user()
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED_BYTES", 2**20)
    monkeypatch.setattr(results, "MAX_SURPLUS", 10)

    def send(members, size):
        parts = []
        for part in range(3):
            with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
                for number in range(members):
                    archive.writestr(f"{part}-{number}.txt", bytes(size))
            parts.append(("results", (f"{part}.zip", stream.getvalue())))
        return team.request("POST", f"{contest.address}/submissions", data={"task": "shout"}, files=parts).text

    assert "The upload has 30 members. The limit is 22." in send(10, 0)
    assert "unpacks to more than the limit of 1 MB" in send(1, 2**19)
