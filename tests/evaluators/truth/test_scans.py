import numpy as np
import pytest
from PIL import Image

from diva_evaluators.truth.cli import main
from tests.evaluators.tagged_pictures import INK, PAGE, save, save_pages, stored, write_truth


@pytest.fixture
def make(tmp_path, capsys):
    """Gives the main text's ink, or None if it is refused, and what was said."""

    def run(truth, image, *flags):
        status = main(["pixels", str(truth), str(image), "-o", str(tmp_path / "out"), *flags])
        made = None if status else np.asarray(Image.open(next((tmp_path / "out").rglob("p1.png"))))
        return made if status else (made[..., 2] == 8) & (made[..., 0] == 0), capsys.readouterr().err

    return run


@pytest.mark.parametrize("tag", range(2, 9))
def test_outlines_are_on_what_a_viewer_shows_unless_told_otherwise(tmp_path, make, tag):
    scan = save(tmp_path / "p1.jpg", tag)
    ink, said = make(write_truth(tmp_path / "p1.xml"), scan)
    assert (np.array_equal(ink, INK), said) == (True, "")

    _, said = make(truth := write_truth(tmp_path / "p1.xml", tag), scan)
    assert f"EXIF orientation ({tag})" in said
    assert "--orientation stored" in said
    ink, said = make(truth, scan, "--orientation", "stored")
    assert (np.array_equal(ink, stored(INK, tag)), said) == (True, "")


@pytest.mark.parametrize("suffix", ["jp2", "bmp", "gif", "pgm"])
def test_an_export_is_read_with_scans_of_any_format_and_without_its_side_files(tmp_path, make, suffix):
    write_truth(tmp_path / "export/page/p1.xml")
    save(tmp_path / f"export/p1.{suffix}")
    (tmp_path / "export/mets.xml").write_text("<mets/>")
    ink, said = make(tmp_path / "export", tmp_path / "export")
    assert np.array_equal(ink, INK)
    assert "skipped: mets.xml" in said


def test_a_scan_that_cannot_be_used_is_refused_by_its_cause(tmp_path, make):
    truth = write_truth(tmp_path / "in/p1.xml")
    (tmp_path / "in/p1.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0")
    assert "a HEIC file" in make(truth, truth.parent)[1]
    ink, said = make(truth, save_pages(tmp_path / "p1.tif", PAGE))
    assert (ink, "several pages" in said) == (None, True)
