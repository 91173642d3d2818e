import pytest
from PIL import Image

from diva_evaluators import evaluate

ROWS = (100, 200, 300)


def words(x=1, y=1, rows=ROWS):
    return "".join(f"{100 * x},{row * y},{900 * x},{(row + 30) * y},1\n" for row in rows)


def baselines(x=1, y=1, rows=ROWS):
    return "".join(f"{100 * x},{row * y};{900 * x},{row * y}\n" for row in rows)


def page(width, height):
    lines = "".join(f'<TextLine><Baseline points="100,{row} 900,{row}"/></TextLine>' for row in ROWS)
    return f'<PcGts><Page imageWidth="{width}" imageHeight="{height}"><TextRegion>{lines}</TextRegion></Page></PcGts>'


@pytest.fixture
def score(tmp_path):
    def score(name, truth, prediction, **more):
        for port, text in ("truth", truth), ("prediction", prediction):
            more[port] = tmp_path / f"{port}.{'xml' if text.startswith('<') else 'txt'}"
            more[port].write_text(text)
        report = evaluate(name, **more)
        return report["metrics"]["recall"], " ".join(report["warnings"])

    return score


@pytest.mark.parametrize(("name", "write"), [("text-localization", words), ("hisdoc-baselines", baselines)])
def test_other_units_are_told_and_a_merely_poor_result_is_not(score, name, write):
    assert "prediction's coordinates all lie between 0 and 1" in score(name, write(), write(0.001, 0.002))[1]
    assert "truth's coordinates all lie between 0 and 1" in score(name, write(0.001, 0.002), write())[1]
    assert "page of another size" in score(name, write(), write(0.4, 0.4))[1]
    assert "page of another size" in score(name, write(), write(1.3, 0.8))[1]
    assert score(name, write(), write(0.5, rows=(500, 600, 700))) == (0, "")


def test_words_may_be_fractions_on_both_sides(score):
    assert score("text-localization", words(0.001, 0.002), words(0.001, 0.002)) == (1, "")


def test_baselines_are_held_to_every_size_at_hand(score, tmp_path):
    assert "far beyond the page of 1000×400" in score("hisdoc-baselines", page(1000, 400), baselines(2, 2))[1]
    Image.new("1", (500, 200)).save(image := tmp_path / "page.png")
    assert (
        "1000×400, but the page is 500×200" in score("hisdoc-baselines", page(1000, 400), baselines(), image=image)[1]
    )


def test_a_placeholder_in_the_truth_is_not_held_against_the_prediction(score):
    recall, warnings = score("hisdoc-baselines", page(1, 1), page(1000, 400))
    assert (recall, "1000×400, but the truth for 1×1" in warnings) == (1, True)
