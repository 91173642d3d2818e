"""In every bundled task, a trial and `diva check` tell of a faulty output, whether or not the item has its truth."""

import io
import json

import pytest
from PIL import Image

from diva_evaluators.herbarium_labels.files import FIELDS
from diva_platform.demo.manuscripts import write_page
from tests.fixtures.server import run_diva, unique

pytestmark = pytest.mark.long
HEADER = ",".join(FIELDS)
CELLS = '<Tables><Table><Cell x0="{}" y0="0" x1="{}" y1="30">(1,257,257)</Cell></Table></Tables>'
COCO = {
    "images": [{"id": 1, "file_name": "p1.jpg", "width": 60, "height": 90}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 20, 20], "area": 400, "iscrowd": 0}],
    "categories": [{"id": 1, "name": "text"}],
}
WORDS = '<a><docinfo height="90"/><word left="0" top="90" right="30" bottom="60"/></a>'
# The inputs and the truth of the tasks that do not use a synthetic manuscript page.
ITEMS = {
    "herbarium-labels": ({}, {"label.csv": f"{HEADER}\nRosaceae{',' * 11}\n"}),
    "image-annotation": ({}, {"class.txt": "3"}),
    "region-detection": ({}, {"truth.json": json.dumps(COCO)}),
    "table-structure": ({"words.xml": WORDS}, {"truth.xml": CELLS.format(0, 30)}),
    "text-localization": ({}, {"truth.txt": "1,1,20,20,word"}),
    "text-recognition": ({}, {"truth.txt": "word"}),
}


def png(size, blue):
    Image.new("RGB", size, (0, 0, blue)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def page_xml(size, region):
    line = '<TextLine id="l"><Coords points="1,1 50,1 50,9"/><Baseline points="1,9 50,9"/></TextLine>'
    return (
        '<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15">'
        f'<Page imageFilename="p1.jpg" imageWidth="{size[0]}" imageHeight="{size[1]}">'
        f'<TextRegion id="{region}"><Coords points="0,0 60,0 60,60"/>{line}</TextRegion></Page></PcGts>'
    )


# Each has the task, the output for a page of some size, whether that is refused, and words of the message.
CASES = [
    ("hisdoc-layout", lambda _: png((64, 64), 1), True, "64×64"),
    ("hisdoc-layout", lambda size: png(size, 1)[:-40], True, "png"),
    ("hisdoc-layout", lambda size: png((size[0] + 9, size[1]), 1), False, "larger than the page"),
    ("hisdoc-layout", lambda size: png(size, 255), False, "illegal blue values"),
    ("hisdoc-lines", lambda _: page_xml((64, 64), "region_textline"), True, "64×64"),
    ("hisdoc-lines", lambda size: page_xml(size, "other"), False, "NO LINE IS SCORED"),
    ("hisdoc-baselines", lambda _: page_xml((64, 64), "region_textline"), True, "64×64"),
    ("hisdoc-baselines", lambda _: "<html/>", True, "PAGE"),
    ("herbarium-labels", lambda _: "a,b\n1,2\n", True, "no column named"),
    ("herbarium-labels", lambda _: f"{HEADER}\n{'x,' * 12}more\n", False, "beyond the last column"),
    ("image-annotation", lambda _: "0.5 0.5", True, "57"),
    ("region-detection", lambda _: '[{"category_id": 1, "score": 1}]', True, "bbox"),
    ("region-detection", lambda _: '[{"category_id": 1, "score": 1, "bbox": [0.1, 0.1, 0.3, 0.3]}]', False, "pixels"),
    ("table-structure", lambda size: page_xml(size, "table"), True, "not a T-Truth table file"),
    ("table-structure", lambda _: CELLS.format(30, 0), False, "top left corner"),
    ("text-localization", lambda _: "a word", True, "ine 1"),
    ("text-localization", lambda _: "0.1,0.1,0.3,0.3,0.9", False, "pixels"),
    ("text-recognition", lambda _: "Käse".encode("cp1252"), True, "UTF-8"),
]


@pytest.fixture(scope="module")
def contests(organizer, tmp_path_factory):
    """Gives a task's competition and the files of its public item."""
    folder, made = tmp_path_factory.mktemp("items"), {}
    page = write_page(folder, "p1", seed=3)

    def write(task, texts):
        paths = {name.partition(".")[0]: folder / task / name.replace(".", "/p1.") for name in texts}
        for path, text in zip(paths.values(), texts.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return paths

    def make(task, has_truth):
        if task in ITEMS:
            suffix = "png" if task in ("image-annotation", "table-structure") else "jpg"
            given, truth = write(task, ITEMS[task][0] | {f"image.{suffix}": ""}), write(task, ITEMS[task][1])
            Image.new("RGB", (60, 90)).save(given["image"])
        else:
            given = {role: page[role] for role in ("image", "region")[: 1 if task == "hisdoc-layout" else 2]}
            truth = {"hisdoc-layout": ["pixel_truth"], "hisdoc-baselines": ["page_truth"]}.get(
                task, page.keys() - given
            )
            truth = {role: page[role] for role in truth}
        name, public = unique("wrong"), given | truth if has_truth else given
        splits = {"public": public, "training": given | truth, "test": given | truth}
        sources = [
            {
                "split": split,
                "files": {role: str(path.relative_to(folder).with_stem("{item}")) for role, path in files.items()},
            }
            for split, files in splits.items()
        ]
        dataset = {"kind": "dataset", "name": name, "sources": sources, "public": ["public"]}
        dataset["public"] += ["training"] * (task == "image-annotation")
        phases = [{"name": "final", "split": "test", "run": "by-organizer"}]
        contest = {"kind": "competition", "name": name, "dataset": name, "tasks": [task], "phases": phases}
        (folder / "c.yaml").write_text(f"{json.dumps(dataset)}\n---\n{json.dumps(contest)}")
        organizer.diva("add", folder / "c.yaml")
        return name, public | ({"training": folder / task} if task == "image-annotation" else {})

    return lambda *key: made.get(key) or made.setdefault(key, make(*key))


@pytest.mark.parametrize("has_truth", [True, False], ids=["truth", "no-truth"])
@pytest.mark.parametrize(("task", "output", "refused", "words"), CASES, ids=[f"{one[0]}-{one[3]}" for one in CASES])
def test_the_fault_is_named(contests, team, tiny_images, registry, tmp_path, task, output, refused, words, has_truth):
    contest, item = contests(task, has_truth)
    with Image.open(item["image"]) as page:
        image = tiny_images.push('for last; do :; done; cp /answer "$last"', files={"answer": output(page.size)})
    env = {"DIVA_TOKEN": "", "XDG_CONFIG_HOME": str(tmp_path), "DIVA_REGISTRIES": str(registry)}
    files = [f"{role}={path}" for role, path in item.items()]
    checked = run_diva("check", image, *files, "--task", task, env=env, fails=refused)
    entered = team.diva("submit", contest, task, image, fails=refused)
    assert ("invalid-output" if refused else "warning: ") in checked.stderr
    assert words in checked.stderr.partition("\nError: " if refused else "warning: ")[2]
    assert words in entered.stderr + entered.stdout
