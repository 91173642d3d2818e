import json
import subprocess
import sys

from diva_evaluators.page_xml import read_page
from diva_platform.demo.manuscripts import write_page
from diva_platform.manifests.loading import parse
from tests.guides.pages import blocks, read, run_shell


def test_the_callers_guide_works(team, tmp_path):
    page = write_page(tmp_path / "made", "page-1", seed=1)
    page["image"].parent.rename(tmp_path / "scans")
    guide = read("callers.md")

    printed = run_shell(blocks(guide, "sh"), team.env, tmp_path)
    subprocess.run([sys.executable, "-c", *blocks(guide, "python")], env=team.env, cwd=tmp_path, check=True)

    assert '"status":"succeeded"' in printed
    for saved in ("one/out.png", "layouts/page-1.png", "layouts/page-1.preview.png", "regions/region.xml"):
        assert (tmp_path / saved).exists()
    found, true = (len(read_page(path).lines_of()) for path in (tmp_path / "lines/page-1.xml", page["page_truth"]))
    assert abs(found - true) <= 2


def test_the_readmes_curl_line_works(team, tmp_path):
    write_page(tmp_path, "page", seed=1)["image"].rename(tmp_path / "page.jpg")
    [line] = [block for block in blocks(read("../README.md"), "sh") if block.startswith("curl")]
    run = json.loads(run_shell([line], team.env, tmp_path))
    assert team.request("GET", run["outputs"]["layout"]["url"]).content.startswith(b"\x89PNG")


def test_the_documented_manifests_are_well_formed():
    kinds = [parse(text, "manifests.md")[0].kind for text in blocks(read("manifests.md"), "yaml")]
    assert kinds == ["method", "method", "pipeline", "dataset", "dataset", "task", "competition"]
