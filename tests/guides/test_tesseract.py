import os
import shutil

import pytest
from lxml import etree
from PIL import Image, ImageDraw, ImageFont

from tests.guides.pages import blocks, read, run_shell
from tests.support import REPOSITORY

EXAMPLE = REPOSITORY / "examples/tesseract"
LINES = ["The first page of the book", "Another leaf follows", "Here the volume ends"]


def printed(line):
    page = Image.new("L", (1200, 400), "white")
    ImageDraw.Draw(page).text((100, 150), line, font=ImageFont.load_default(60))
    return page


def test_the_manual_quotes_the_example():
    [quoted] = blocks(read("tesseract.md"), "yaml")
    assert quoted in (EXAMPLE / "method.yaml").read_text()


@pytest.mark.long
def test_from_the_dockerfile_to_the_text_of_a_pdf(server, team, engine, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "tesseract")
    first, *others = map(printed, LINES)
    first.save(folder / "book.pdf", save_all=True, append_images=others, resolution=300)
    # A private engine has no network of its own, and no public registry is asked.
    flags = f"--network host --build-arg BASE_IMAGE={os.environ.get('DIVA_BASE_IMAGE') or 'debian:bookworm-slim'}"
    # The last step needs a competition, and is tested with that.
    steps = [step.replace("docker build", f"docker build {flags}") for step in blocks(read("tesseract.md"), "sh")[:-1]]

    assert run_shell(steps, team.env, folder).splitlines()[-3:] == LINES

    for alto in (folder / "out/alto").iterdir():
        with Image.open(folder / "out/images" / etree.parse(alto).findtext(".//{*}fileName")) as image:
            assert image.size == first.size
    assert len(list((folder / "out/alto").iterdir())) == len(LINES)
    method = server.user().get(f"methods/{team.name}/tesseract")
    assert method["publish"] == "open-source"
