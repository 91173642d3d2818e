import subprocess
import sys
import zipfile

import pytest
from PIL import Image

from diva_platform.demo.manuscripts import write_page
from tests.files.books.samples import make_pdf
from tests.guides.pages import blocks, read, run_shell


@pytest.mark.long
def test_the_guide_to_books_works(team, tmp_path):
    with Image.open(write_page(tmp_path / "made", "page", seed=1)["image"]) as scan:
        make_pdf(tmp_path / "psalter.pdf", [scan.copy()] * 3, labels=["11v", "12r", "14v"])
    guide = read("books.md")

    printed = run_shell(blocks(guide, "sh"), team.env, tmp_path)
    subprocess.run([sys.executable, "-c", *blocks(guide, "python")], env=team.env, cwd=tmp_path, check=True)

    assert "2 of 2 are done" in printed and '"status":"succeeded"' in printed
    expected = {"psalter_0002_12r.xml", "psalter_0003_14v.xml", "images/psalter_0002_12r.jpg"}
    with zipfile.ZipFile(tmp_path / "results.zip") as archive:
        for name in expected:
            assert archive.read(name) == (tmp_path / "out" / name).read_bytes()
            assert archive.read(name) == (tmp_path / "results" / name).read_bytes()
    assert 'imageFilename="psalter_0002_12r.jpg"' in (tmp_path / "out/psalter_0002_12r.xml").read_text()
