import numpy as np
import pytest
from PIL import Image

from diva_methods.nearest_neighbour import main


@pytest.fixture
def folders(tmp_path):
    for folder in ("images", "training/image", "training/class"):
        (tmp_path / folder).mkdir(parents=True)
    for name, grey, label in [("a", 0, "01"), ("b", 100, "57\n"), ("c", 255, "01")]:
        Image.new("L", (40, 70), grey).save(tmp_path / f"training/image/{name}.png")
        (tmp_path / f"training/class/{name}.txt").write_text(label)
    return [tmp_path / name for name in ("images", "training", "out")]


def test_each_image_takes_its_nearest_class_and_a_broken_one_fails_alone(folders, capsys):
    images, _, output = folders
    Image.new("RGB", (9, 9), (220, 220, 220)).save(images / "light.png")
    Image.new("I;16", (64, 64), 110 * 257).save(images / "deep.png")
    (images / "broken.png").write_text("no picture")
    main(list(map(str, folders)))
    confidences = {path.stem: np.loadtxt(path) for path in output.iterdir()}
    assert {name: (len(row), row.argmax() + 1) for name, row in confidences.items()} == {
        "light": (57, 1),
        "deep": (57, 57),
    }
    assert confidences["light"][0] == pytest.approx(1 / (1 + 32 * 35 / 255))
    assert "broken.png cannot be read" in capsys.readouterr().err


def test_a_class_out_of_range_is_named(folders):
    with pytest.raises(SystemExit, match="run from 1 to 57, not 1 to 10"):
        main([*map(str, folders), "--classes", "10"])
