import re

from diva_platform.demo.manuscripts import write_page
from tests.guides.pages import blocks, read, run_shell


def test_the_organizers_guide_works(server, tmp_path):
    guide, pages = read("organizers.md"), tmp_path / "pages"
    for seed, split in enumerate(("training", "test")):
        made = write_page(tmp_path, split, seed=seed)
        (pages / split).mkdir(parents=True)
        made["image"].rename(pages / split / "p1.jpg")
        made["pixel_truth"].rename(pages / split / "p1_gt.png")
    (pages / "contest.yaml").write_text(*blocks(guide, "yaml"))

    printed = run_shell(blocks(guide, "sh"), server.env | server.anonymous.env, pages)

    assert re.search(r"^- +chair +diva/ink-layout .*(0.9|1.0)\d{3} +It is a baseline", printed, re.MULTILINE), printed
