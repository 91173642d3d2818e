import pytest

from diva_evaluators import evaluate
from diva_evaluators.hisdoc_lines.measure import Lines
from tests.evaluators.label_pages import write_labels, write_lines

UPPER, LOWER = "0,0 10,0 10,3 0,3", "0,3 10,3 10,6 0,6"
LINES = "".join(f'<TextLine><Coords points="{points}"/></TextLine>' for points in (UPPER, LOWER))


def region(name, content=LINES):
    return f'<TextRegion id="{name}">{content}</TextRegion>'


@pytest.fixture
def score(tmp_path):
    def score(content, ink=8, paper=1, **options):
        (prediction := tmp_path / "p1.xml").write_text(f"<PcGts><Page>{content}</Page></PcGts>")
        labels = write_labels(tmp_path / "p1.png", [[value] * 10 for value in (paper, ink, paper) * 2])
        truth = write_lines(tmp_path / "p1_gt.xml", UPPER, LOWER)
        report = evaluate("hisdoc-lines", pixel_truth=labels, truth=truth, prediction=prediction, **options)
        return report["metrics"]["line_iu"], " ".join(report["warnings"])

    return score


@pytest.mark.parametrize(
    "content",
    [
        region("r1"),
        region("region_textline", region("paragraph")),
        region("r1", region("region_textline")),
        f"<TableRegion>{region('cell')}</TableRegion>",
        LINES,
    ],
)
def test_the_2019_rules_are_advised_only_where_they_help(score, content):
    figure, warnings = score(content)
    assert (figure, "Move them" in warnings) == (0, True)
    assert ("rules=2019" in warnings) == (score(content, rules=2019)[0] == 1)


def test_moving_the_lines_helps(score):
    assert score(region("region_textline")) == (1, "")


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        (LINES.replace(UPPER, "0,0 10,0 0,3 10,3"), "sides cross"),
        (LINES.replace(UPPER, "0,0 10,3"), "all four corners"),
        ('<TextLine><Coords points="0,0 0.9,0 0.9,0.5 0,0.5"/></TextLine>', "between 0 and 1"),
        (f'<TextLine><Coords points="0,0 10,0 10,6 0,6"/>{LINES}</TextLine>', "2 lines that are not read"),
        (LINES.replace("TextLine", "textline"), "2 lines that are not read"),
        (f'<Coords points="{UPPER}"/>', "no <TextLine>"),
    ],
)
def test_a_score_and_a_check_name_the_cause(score, tmp_path, lines, warning):
    figure, warnings = score(region("region_textline", lines))
    assert figure < 1
    assert warning in warnings
    assert warning in " ".join(Lines().check(tmp_path / "p1.xml"))


def test_pixel_truth_without_ink_or_background_is_told(score):
    assert "NO TRUE LINE HOLDS INK" in score(region("region_textline"), ink=255)[1]
    assert "THE WHOLE PAGE IS INK" in score(region("region_textline"), ink=0, paper=0)[1]
