import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_evaluators import BadFile, evaluate
from diva_evaluators.table_formats import table_format
from diva_evaluators.table_formats.base import Reading
from tests.evaluators.text_recognition.documents import score, write

TEXTS = {"l1": '"So," he  said', "l2": "# 5; NA", "l3": ""}
TABLES = {
    "plain.tsv": 'l1\t"So," he  said\nl2\t# 5; NA\nl3\t\n',
    "windows.txt": '\ufeffimg\\l1.PNG\t"So," he  said\r\n\r\nimg\\l2.PNG\t# 5; NA\r\nimg\\l3.PNG\r\n',
    "spaces.txt": '# Our run\nl1 "So," he  said\nl2  # 5; NA\nl3\n',
    "pandas.tsv": '\tfile_name\ttext\tconf\n0\tl1.jpg\t"""So,"" he  said"\t1\n1\tl2.jpg\t# 5; NA\t1\n2\tl3.jpg\t\t0\n',
    "trailing.csv": 'l1,"""So,"" he  said",\nl2,# 5; NA,\nl3,,\n',
    "quoted.csv": 'l1,"""So,"" he  said"\nl2,# 5; NA\nl3,\n,\n',
    "joined.csv": 'name,text\nl1,"So," he  said\nl2,# 5; NA\nl3,\n',
    "excel.csv": 'Results;\nText;Image\n"""So,"" he  said";l1\n"# 5; NA";l2\n;l3\n',
    "german.csv": 'Bild;Abschrift\nl1.gt.txt;"So," he  said\nl2.gt.txt;# 5; NA\nl3.gt.txt;\n',
    "icdar.txt": 'l1.png, "\\"So,\\" he  said"\r\nl2.png, "# 5; NA"\r\nl3.png, ""\r\n',
    "bars.txt": 'l1|"So," he  said\nl2|# 5; NA\nl3|\n',
    "both.tsv": 'id\ttruth\tprediction\nl1\tx\t"So," he  said\nl2\tx\t# 5; NA\nl3\tx\t\n',
}


def read(path):
    return {row.key: row.content.decode()[:-1] for row in table_format("texts").rows(path, Reading(path.name))}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_as_people_save_it(tmp_path, name):
    assert read(write(tmp_path / name, TABLES[name])) == TEXTS


def test_quotation_marks_in_a_plain_tsv_are_text(tmp_path):
    texts = {"l1": '"It starts', "l2": 'and ends"', "l3": '"Whole"'}
    assert read(write(tmp_path / "t.tsv", "".join(f"{name}\t{text}\n" for name, text in texts.items()))) == texts


@settings(max_examples=40)
@given(texts=st.lists(st.text('a ,;"#\n', max_size=6), min_size=1, max_size=4), delimiter=st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, texts, delimiter):
    rows, content = {f"l{number}": text for number, text in enumerate(texts)}, io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("name", "text"), *rows.items()])
    assert read(write(tmp_path_factory.getbasetemp() / "texts.csv", content.getvalue())) == rows


@pytest.mark.parametrize("name", ["plain.tsv", "spaces.txt", "quoted.csv"])
def test_a_table_scores_as_a_folder_on_either_side(tmp_path, name):
    table = write(tmp_path / name, TABLES[name])
    folder = write(tmp_path / "lines", {f"{item}.gt.txt": text for item, text in TEXTS.items()})
    other = write(tmp_path / "other.txt", TABLES["windows.txt"])
    for truth, prediction in [(table, folder), (folder, table), (table, other), (other, table)]:
        report = evaluate("text-recognition", truth=truth, prediction=prediction)
        assert ([item["id"] for item in report["items"]], report["warnings"]) == (list(TEXTS), [])
        assert (report["metrics"]["cer"], report["metrics"]["characters"]) == (0, 21)


def test_rows_pair_up_by_name(tmp_path):
    report = score(tmp_path, "l1 ab\nl2 cd\nl3 ef\n", "l2 cd\nl9 zz\nl1 ax\n")
    assert [item["metrics"]["cer"] for item in report["items"]] == [0.5, 0, 1]
    assert "l9" in report["warnings"][0] and "l3" in report["warnings"][1]


def test_a_table_in_doubt_is_read_with_a_warning(tmp_path):
    report = score(tmp_path, "1\tab\n2\tcd\n", "2\tcd\n1\tab\n")
    assert report["metrics"]["cer"] == 0 and "read as tables" in report["warnings"][0]


def test_a_text_file_that_can_only_be_a_table_is_refused_with_its_cause(tmp_path):
    with pytest.raises(BadFile, match="Line 1 is not UTF-8"):
        score(tmp_path, {"l1.txt": "é"}, "l1 é".encode("latin-1"))


@pytest.mark.parametrize("content", ['{\n "l1": "ab"\n}', '{"file_name": "l1.png", "text": "ab"}\n', '[{"id": 1}]'])
@pytest.mark.parametrize("suffix", [".txt", ".csv"])
def test_json_is_not_scored_as_text(tmp_path, content, suffix):
    with pytest.raises(BadFile, match="It is JSON"):
        score(tmp_path, content, content, suffix)


def test_one_broken_file_beside_a_table_fails_alone(tmp_path):
    report = score(tmp_path, "l1\tab\nl2\tcd\n", {"l1.txt": "ab", "l2.xml": "<alto>"}, ".tsv")
    assert report["metrics"]["cer"] == 0.5 and "l2.xml" in report["items"][1]["error"]


@pytest.mark.parametrize(
    ("text", "warnings"), [("The first\nand last", 0), ("A4 paper", 0), ("1850 born\n1901 died", 1)]
)
def test_a_page_is_not_taken_for_a_table(tmp_path, text, warnings):
    report = score(tmp_path, text, text)
    assert (report["metrics"]["characters"], len(report["warnings"])) == (len(text), warnings)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("l1\ta\nl1.png\tb\n", "Line 2 names l1, as line 1"),
        ("l1\ta\t0.9\nl2\tb\t0.8\n", "3 columns. Give it a header"),
        ("l1\ta\n\tb\n", "Line 2 has a text but no name"),
        ("x7\ta\n", "No row of it fits an item"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, table, cause):
    with pytest.raises(BadFile, match=cause):
        score(tmp_path, "l1\ta\nl2\tb\n", table, ".tsv")
