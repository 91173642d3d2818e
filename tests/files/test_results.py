import zipfile

import pytest

from diva_platform.errors import Invalid
from diva_platform.files.results import read_results, unpack
from diva_platform.manifests.loading import parse

TASK = """
kind: task
name: task
arguments: in.png
inputs: {image: in.png}
evaluator: any
wiring: {prediction: method.out}
"""
FILES = "outputs: {out: out.json}"
LINES = "outputs: {out: out.txt}\nresults: {format: lines}"
ROWS = "outputs: {out: out.csv}\nresults: {format: csv}"
SHEETS = {"z": "MELU-T", "y": "MELU-T", "x": "DILLEN"}
APART = "{metric: score, per: group}"


@pytest.fixture
def read(tmp_path):
    def read(ports, texts, items, rank="score", **options):
        files = {name: tmp_path / f"upload-{number}" for number, name in enumerate(texts)}
        for name, path in files.items():
            path.write_text(texts[name])
        [task] = parse(f"{TASK}rank: {rank}\n{ports}", "task.yaml")
        items = items if isinstance(items, dict) else dict.fromkeys(items)
        results = read_results(files, task, items, tmp_path, **options)
        outputs = {item: [path.read_text() for path in ports.values()] for item, ports in results.outputs.items()}
        return outputs, results.problems()

    return read


def test_files_pair_with_items_under_any_folder(read):
    texts = {"My Results/p1_output.json": "1", "My Results/P2.JSON": "2"}
    assert read(FILES, texts, ["p1", "p2"]) == ({"p1": ["1"], "p2": ["2"]}, [])


def test_all_problems_are_listed_at_once(read):
    texts = {"p1.json": "{", "p2.txt": "", "a/p3.json": "1", "b/p3.json": "1", "p9.json": "1"}
    _, problems = read(FILES, texts, ["p1", "p2", "p3"])
    assert problems[:5] == [
        "missing: p2",
        "missing: p3",
        "unknown: p2.txt (not a json file)",
        "unknown: p9.json",
        "malformed: Several files fit p3: a/p3.json, b/p3.json.",
    ]
    assert [problem[:47] for problem in problems[5:]] == ["malformed: p1.json: It is not a valid JSON file"]


def test_a_malformed_xml_file_spoils_no_other(read):
    texts = {"p1.xml": "<a><b>", "p2.xml": "\n<?xml version='1.0'?><a/>", "p3.xml": "", "p4.xml": "<a/>"}
    _, problems = read("outputs: {out: out.xml}", texts, ["p1", "p2", "p3", "p4"])
    assert [problem[:17] for problem in problems] == ["malformed: p1.xml", "malformed: p3.xml"]


def test_outputs_of_one_format_are_told_apart_by_name(read):
    ports = "outputs: {extra: {file: extra.json, optional: true}, out: out.json}"
    texts = {"out/p1.json": "1", "p2_out.json": "2", "extra/p2.json": "3"}
    assert read(ports, texts, ["p1", "p2"]) == ({"p1": ["1"], "p2": ["3", "2"]}, [])


@pytest.mark.parametrize(
    "texts",
    [{"run_1.txt": "# me\n2 b\n1 a\n"}, {"first.conf": "1 a", "second.conf": "2 b"}, {"1.txt": "a\n", "2.txt": "b\n"}],
)
def test_lines_come_as_a_table_or_as_item_files(read, texts):
    assert read(LINES, texts, ["1", "2"]) == ({"1": ["a\n"], "2": ["b\n"]}, [])


def test_problems_in_lines(read):
    _, problems = read(LINES, {"run.txt": "1 a\n1 b\n2.png c\n", "b.txt": "Our\nmethod\n", "README": "x"}, ["1", "2"])
    assert problems == [
        "missing: 2",
        "unknown: 2.png (run.txt, line 3)",
        "unknown: b.txt (it names no item)",
        "malformed: run.txt, line 2: 1 appears a second time.",
    ]


@pytest.mark.parametrize(
    "texts",
    [
        {"dillen.csv": "a,b\n3,3\n", "MELU-T-predictions.csv": "a;b\n;\n2;2\n"},
        {"DILLEN/hespi-results.csv": "a,b\n3,3\n", "MELU-T/hespi-results.csv": "a,b\n,\n2,2\n"},
        {"DILLEN.csv": "a,b\n,\n3,3\n,\n", "MELU-T.csv": "a,b\n,\n2,2\n"},
        {"all.csv": "a,b\n,\n2,2\n3,3\n"},
    ],
)
def test_rows_go_by_position_within_their_group(read, texts):
    assert read(ROWS, texts, SHEETS) == ({"z": ["a,b\n,\n"], "y": ["a,b\n2,2\n"], "x": ["a,b\n3,3\n"]}, [])


def test_a_short_table_shifts_no_row_and_spoils_no_other_table(read):
    outputs, problems = read(ROWS, {"MELU-T.csv": "a,b\n2,2\n", "DILLEN.csv": "a,b\n3,3\n", "other.csv": ""}, SHEETS)
    assert list(outputs) == ["x"]
    assert problems == [
        "unknown: other.csv (send one CSV file for each of MELU-T, DILLEN, named after it)",
        "malformed: MELU-T.csv has 1 rows for 2 items. Rows go by position, and a line of commas is a row.",
    ]


def test_an_unreadable_table_is_listed_with_the_rest(read):
    outputs, problems = read(ROWS, {"MELU-T.csv": "a,b\n1,1\n2,2\n", "DILLEN.csv": ""}, SHEETS)
    assert (list(outputs), problems) == (["z", "y"], ["malformed: DILLEN.csv: It is empty."])


@pytest.mark.parametrize(
    ("name", "text", "folder"),
    [
        ("MELU-T.csv", "a\n1\n2\n", "DILLEN"),
        ("melu_t (1).csv", "a\n1\n2\n", ""),
        ("MELU-T-results/run/hespi-results.csv", "a\n1\n2\n", "DILLEN"),
        ("hespi-results.csv", "a\n1\n2\n", "MELU-T-results"),
        ("hespi-results.csv", "label,id\ncrop.jpg,z\n,y\n,\n", ""),
        ("mine.csv", "url\nhttps://example.org/z.jpg\nhttps://example.org/y.jpg\n", ""),
    ],
)
def test_a_lone_table_finds_its_group_by_its_name_its_folder_or_its_rows(read, name, text, folder):
    outputs, problems = read(ROWS, {name: text}, SHEETS, APART, folder=folder)
    assert (list(outputs), problems) == (["z", "y"], [])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("mine.csv", "a\n1\n2\n", "name the file or its folder after it: MELU-T, DILLEN."),
        ("melu_t and_dillen 2.csv", "a\n1\n2\n", "name the file or its folder after it"),
        ("MELU-T.csv", "a\n1\n", "has 1 rows for 2 items"),
    ],
)
def test_a_lone_table_whose_items_are_in_doubt_is_refused(read, name, text, cause):
    outputs, [problem] = read(ROWS, {name: text}, SHEETS, APART)
    assert not outputs and cause in problem


@pytest.mark.parametrize(
    ("name", "text", "rows", "problems"),
    [
        ("mine.csv", "a,id\n1,y\n2,Z.jpg\n", {"y": "1,y", "z": "2,Z.jpg"}, []),
        ("MELU-T.csv", "id,a\n,\ny,2\n", {"z": ",", "y": "y,2"}, []),
        ("mine.csv", "id\nz\n", {"z": "z"}, ["missing: y"]),
        ("DILLEN.csv", "id\nz\n", {"z": "z"}, ["missing: y"]),
        ("MELU-T.csv", "id\ny\nw\n", {"y": "y"}, ["missing: z", "unknown: w (MELU-T.csv, row 2)"]),
    ],
)
def test_rows_that_name_their_items_go_by_name(read, name, text, rows, problems):
    outputs, found = read(ROWS, {name: text}, SHEETS, APART)
    assert ({item: own[0].split()[1] for item, own in outputs.items()}, found) == (rows, problems)


def test_row_numbers_are_not_taken_for_items(read):
    items, text = {"1": "A", "2": "A", "3": "B", "4": "B"}, "number,a\n1,x\n2,y\n"
    assert list(read(ROWS, {"B.csv": text}, items, APART)[0]) == ["3", "4"]
    assert not read(ROWS, {"mine.csv": text}, items, APART)[0]


def test_one_group_is_enough_only_where_groups_are_ranked_apart(read):
    assert read(ROWS, {"MELU-T.csv": "a\n1\n2\n"}, SHEETS)[1] == ["missing: x"]
    assert read(LINES, {"run.txt": "z a\ny b\n"}, SHEETS, APART)[1] == []
    assert read(LINES, {"run.txt": "z a\nx b\n"}, SHEETS, APART)[1] == ["missing: y"]
    assert read(LINES, {"run.txt": ""}, SHEETS, APART)[1] == ["missing: z", "missing: y", "missing: x"]


def test_a_zip_is_unpacked_and_another_file_is_kept(tmp_path):
    with zipfile.ZipFile(upload := tmp_path / "upload", "w") as archive:
        archive.writestr("top/p1.json", "1")
        archive.writestr("__MACOSX/top/._p1.json", "")
    assert list(unpack(upload, "results", tmp_path)) == ["top/p1.json"]
    upload.write_text("1 a\n")
    assert unpack(upload, "../run.txt", tmp_path) == {"run.txt": upload}
    with pytest.raises(Invalid, match=r"run\.zip: It cannot be read as a ZIP"):
        unpack(upload, "run.zip", tmp_path)


@pytest.mark.parametrize(("suffix", "advice"), [(".csv", "Save the sheet as CSV"), (".xml", "Give a .xml file")])
def test_the_advice_for_a_workbook_fits_the_task(tmp_path, suffix, advice):
    with zipfile.ZipFile(upload := tmp_path / "upload", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    with pytest.raises(Invalid, match=f"Excel workbook. {advice}"):
        unpack(upload, "run.xlsx", tmp_path, suffixes=(suffix,))
