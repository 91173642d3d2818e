import os
import re

from PIL import Image

from tests.guides.pages import blocks, read, run_shell


def test_the_tutorial_works(organizer, engine, tmp_path):
    (tmp_path := tmp_path / "letters").mkdir()
    page = read("own-evaluator.md")
    base_image = os.environ.get("DIVA_BASE_IMAGE") or "python:3.12-slim"
    for name, text in re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(text.replace("python:3.12-slim", base_image))
    for split in ("practice", "test"):
        (tmp_path / split).mkdir()
        Image.new("RGB", (8, 8)).save(tmp_path / split / "letter.jpg")
        (tmp_path / split / "letter.txt").write_text("Dear reader")

    printed = run_shell(blocks(page, "sh"), organizer.env, tmp_path)

    assert re.search(rf"1 +{organizer.name} +results +results +1.0000", printed), printed
    files = {"truth": ("t.txt", "abcd"), "prediction": ("p.txt", "abxx")}
    assert organizer.call("evaluators/likeness", files)["report"]["metrics"] == {"likeness": 0.5}
