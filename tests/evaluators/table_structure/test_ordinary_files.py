import re

import pytest
from PIL import Image, ImageDraw

from diva_evaluators import BadFile, evaluate
from diva_evaluators.cli import main
from diva_evaluators.table_structure.measure import TableStructure

PLACES = [(row, column) for row in (0, 1) for column in (0, 1)]


def cells(scale=1, count=4):
    """Two rows of two cells, on a page of 100×60."""
    return [
        f'<Cell x0="{(10 + 40 * c) * scale}" y0="{(10 + 20 * r) * scale}" x1="{(50 + 40 * c) * scale}" '
        f'y1="{(30 + 20 * r) * scale}" startRow="{r}" endRow="{r}" startCol="{c}" endCol="{c}"/>'
        for r, c in PLACES[:count]
    ]


def document(*parts):
    return f"<GroundTruth><Tables><Table>{''.join(parts)}</Table></Tables></GroundTruth>"


def words(scale=1):
    boxes = [[edge * scale for edge in (20 + 40 * c, 44 - 20 * r, 40 + 40 * c, 36 - 20 * r)] for r, c in PLACES]
    listed = "".join('<word left="{}" top="{}" right="{}" bottom="{}"/>'.format(*box) for box in boxes)
    return f'<d><docinfo width="{100 * scale}" height="{60 * scale}"/>{listed}</d>'


def page(size=(100, 60), ink=0):
    image = Image.new("L", (100, 60), 255)
    for r, c in PLACES:
        ImageDraw.Draw(image).rectangle((20 + 40 * c, 16 + 20 * r, 39 + 40 * c, 23 + 20 * r), ink)
    return image.resize(size)


TRUE = document(*cells())
IN_ROWS = document("<Row>", *cells()[:2], "</Row><Body><Row>", *cells()[2:], "</Row></Body>")
SWAPPED = TRUE.replace("y0", "y2").replace("y1", "y0").replace("y2", "y1")


@pytest.fixture
def score(tmp_path):
    def score(prediction=TRUE, truth=TRUE, word_file=None, image=None, more=()):
        paths = {}
        for port, folder, text in (
            ("prediction", "result", prediction),
            ("truth", "gt", truth),
            ("words", "words", word_file or words()),
        ):
            (tmp_path / folder).mkdir(exist_ok=True)
            (path := tmp_path / folder / "a.xml").write_text(text)
            paths[port] = path
        (tmp_path / "images").mkdir(exist_ok=True)
        (image or page()).save(tmp_path / "images/a.tif", save_all=True, append_images=more)
        report = evaluate("table-structure", image=tmp_path / "images/a.tif", **paths)
        return report["metrics"]["cell_f_measure"], " ".join(report["warnings"])

    return score


@pytest.mark.parametrize(
    "text",
    [
        IN_ROWS,
        TRUE.lower(),
        TRUE.upper().replace("START", "START_"),
        re.sub(r"(</?| )(?=\w)", r"\1t:", TRUE).replace(">", ' xmlns:t="urn:t">', 1),
        TRUE.replace("<Tables>", "<Metadata><Tool/></Metadata><Tables>").replace("/></Table>", "><p/></Cell></Table>"),
        re.sub(r'([xy]\d="\d+)', r"\1.37", TRUE),
        TRUE.replace('"10"', '"1e1"').replace('"1"', '"1.0"').replace('"0"', '"0E0"'),
        document(*cells(), '<cell DONTCARE="True"/>'),
    ],
)
def test_spellings_of_the_true_cells(score, text):
    assert score(prediction=text) == score(truth=text) == (1, "")


def test_spellings_of_the_words(score):
    assert score(word_file=words(1.0).upper()) == (1, "")


@pytest.mark.parametrize(
    ("files", "figure", "warning"),
    [
        ({"prediction": SWAPPED}, 2 / 3, "prediction has x1 < x0 or y1 < y0 in 4 of its cells"),
        ({"truth": SWAPPED}, 2 / 3, "truth has x1 < x0"),
        ({"prediction": TRUE.replace("Cell", "td")}, 0, "<td>, which is not read: 4 of its"),
        ({"prediction": document("<Row/><Column/>")}, 0, "no <Cell> in 1 of its tables"),
        ({"prediction": document(*cells(0.01))}, 0, "between 0 and 1"),
        ({"prediction": document(*cells(3))}, 0, "reach far beyond the page of 100×60"),
        ({"prediction": document(*cells(0.5))}, 0, "page of another size"),
        ({"truth": document(*cells(0.5))}, 0, "page of another size"),
        ({"word_file": words().replace("top", "t").replace("bottom", "top").replace(" t=", " bottom=")}, 0, "run up"),
        ({"image": page(ink=200)}, 0, "NO TRUE CELL IS SCORED"),
        ({"more": [page()]}, 1, "several pages"),
        ({"image": page((101, 60))}, 1, "101×60 pixels, but its words file states 100×60"),
    ],
)
def test_warnings(score, files, figure, warning):
    found, warnings = score(**files)
    assert found == pytest.approx(figure)
    assert warning in warnings


def test_a_check_warns_without_the_truth(tmp_path):
    (path := tmp_path / "a.xml").write_text(SWAPPED)
    assert "x1 < x0" in TableStructure().check(path)[0]
    path.write_text(TRUE)
    assert not TableStructure().check(path)
    assert re.search("50×30 .* words file states", TableStructure().check_size(path, (50, 30))[0])


@pytest.mark.parametrize(
    ("files", "scaled"), [({"image": page((50, 30))}, "page is"), ({"word_file": words(0.5)}, "words are")]
)
def test_a_smaller_copy_is_scaled_to_the_true_cells(score, files, scaled):
    figure, warnings = score(document(*cells(count=1)), **files)
    assert figure == 0.4
    assert re.search(f"(50×30.*100×60|100×60.*50×30).* {scaled} scaled", warnings)


@pytest.mark.parametrize(
    ("files", "scaled"), [({"image": page((200, 120))}, "page is"), ({"word_file": words(2)}, "words are")]
)
def test_a_larger_copy_is_scaled_to_the_size_at_which_the_true_cells_hold_whole_words(score, files, scaled):
    figure, warnings = score(document(*cells(count=1)), **files)
    assert figure == 0.4
    assert f"{scaled} scaled" in warnings


@pytest.mark.parametrize("height", [52, 70])
def test_a_page_that_was_trimmed_or_padded_at_the_bottom_is_scored_as_it_stands(score, height):
    (image := Image.new("L", (100, height), 255)).paste(page())
    figure, warnings = score(document(*cells(count=1)), image=image)
    assert figure == 0.4
    assert f"100×{height} pixels, but its words file states 100×60" in warnings


@pytest.mark.parametrize("size", [(105, 63), (60, 100)])
def test_a_page_whose_size_leaves_doubt_is_refused(score, size):
    with pytest.raises(BadFile, match=r"a\.tif: The page has {}×{} pixels, .* states 100×60".format(*size)):
        score(image=page(size))


def test_compat_keeps_t_truths_figures_and_warns(score, tmp_path, capsys):
    score(IN_ROWS, image=page((50, 30)))
    assert main(["compat", "table-structure", "segment_evaluation", str(tmp_path), "-o", str(tmp_path)]) == 0
    assert (tmp_path / "unlv_tables_eval_cell.out").read_text().startswith("a.png;a.png;1;0;")
    assert re.search("50×30.*only a <Cell> directly in a <Table>", capsys.readouterr().err, re.DOTALL)
