import numpy as np
import pytest
from PIL import Image

from diva_evaluators import orientation
from diva_evaluators.hisdoc_layout.measure import Layout
from tests.evaluators.tagged_pictures import INK, labels, save, stored

BLUE = np.where(INK, 8, 1).astype(np.uint8)


def scored(prediction):
    truth = save(prediction.with_name("truth.png"), 1, labels(BLUE))
    score = Layout().score({"truth": truth, "prediction": prediction})
    return score.page.overall["mean_iu"], " ".join(score.warnings)


def test_palette_indices_are_named_and_the_advice_works(tmp_path):
    image = Image.fromarray(BLUE)
    image.putpalette([value for index in range(9) for value in (index * 20, 90, 0)])
    image.save(path := tmp_path / "p.png")
    figure, said = scored(path)
    assert figure == 0
    assert "palette image" in said
    assert "indices (1, 8)" in said
    assert "illegal" not in said
    assert Layout().check(path) == [said]
    assert "Image.fromarray(numpy.asarray(Image.open(FILE))).save(FILE)" in said
    Image.fromarray(np.asarray(Image.open(path))).save(path)
    assert scored(path) == (1, "")


def test_a_palette_of_the_real_colours_is_no_fault(tmp_path):
    Image.fromarray(labels(BLUE)).quantize(2).save(path := tmp_path / "p.png")
    assert scored(path) == (1, "")


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (labels(BLUE)[..., ::-1], "in the red channel"),
        (labels(BLUE)[..., [0, 2, 1]], "the green one is not scored"),
        (INK * 255, "a mask of 0 and 255"),
        (INK * 1, "a mask of 0 and 1"),
        (INK * 3, "class numbers"),
        (labels(INK * 2 + 1), "class numbers"),
        (labels(INK * 8), "If 0 stands for the background"),
        (INK * 0, "all black"),
        (INK * 85 + 85, "its shades are no labels"),
        (np.where(INK[..., None], [255, 0, 0], [255, 255, 255]), "colours for display"),
        (labels(np.arange(INK.size).reshape(INK.shape) % 9 + 1), "nearest neighbour"),
    ],
)
def test_the_warning_names_the_likely_cause(tmp_path, pixels, cause):
    assert cause in scored(save(tmp_path / "p.png", 1, pixels.astype(np.uint8)))[1]


@pytest.mark.parametrize("tag", range(2, 9))
def test_tagged_labels_are_scored_as_shown_or_else_as_stored_and_never_in_silence(tmp_path, tag):
    figure, said = scored(path := save(tmp_path / "p.png", tag, labels(BLUE)))
    assert (figure, f"EXIF orientation ({tag})" in said) == (1, True)
    with orientation.as_stored():
        score = Layout().score({"truth": save(tmp_path / "t.png", 1, stored(labels(BLUE), tag)), "prediction": path})
    assert (score.page.overall["mean_iu"], "is ignored here" in score.warnings[0]) == (1, True)
