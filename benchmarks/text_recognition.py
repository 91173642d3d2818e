"""Scoring 100 synthetic pages of PAGE XML against ALTO, side by side with dinglehopper."""

import json
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import DIVA, by_turns, show

PAGES, REGIONS, LINES, WORDS = 100, 4, 10, 10
_LETTERS = [*"eeeeeennnniiirrrsssaaattdhulcgmobwfkzäöüß", "q\u0303"]
_COORDS = '<Coords points="100,100 900,100 900,140 100,140"/>'
# Only the character error rate, without the word error rate and the reports that dinglehopper's command adds.
_DINGLEHOPPER = """
import sys
from pathlib import Path
from dinglehopper import character_error_rate_n
from dinglehopper.ocr_files import extract
errors = length = 0
for truth in Path(sys.argv[1], "truth").iterdir():
    texts = [extract(str(path), textequiv_level="line") for path in (truth, truth.parents[1] / "read" / truth.name)]
    rate, count = character_error_rate_n(*texts)
    errors, length = errors + round(rate * count), length + count
Path(sys.argv[1], "cer").write_text(repr(errors / length))
"""


def _page_xml(regions: list[list[str]]) -> str:
    order = "".join(f'<RegionRefIndexed index="{index}" regionRef="r{index}"/>' for index in range(len(regions)))
    parts = [f'<ReadingOrder><OrderedGroup id="g">{order}</OrderedGroup></ReadingOrder>']
    for index, lines in enumerate(regions):
        parts.append(f'<TextRegion id="r{index}">{_COORDS}')
        for row, line in enumerate(lines):
            parts.append(f'<TextLine id="r{index}l{row}">{_COORDS}')
            parts.append(f"<TextEquiv><Unicode>{line}</Unicode></TextEquiv></TextLine>")
        parts.append("</TextRegion>")
    namespace = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
    return f'<PcGts xmlns="{namespace}"><Page>{"".join(parts)}</Page></PcGts>'


def _alto(lines: list[str]) -> str:
    word = '<String HPOS="100" VPOS="100" WIDTH="80" HEIGHT="40" CONTENT="{}"/>'.format
    body = "".join(f"<TextLine>{'<SP/>'.join(map(word, line.split()))}</TextLine>" for line in lines)
    layout = f"<Layout><Page><PrintSpace><TextBlock>{body}</TextBlock></PrintSpace></Page></Layout>"
    return f'<alto xmlns="http://www.loc.gov/standards/alto/ns-v3#">{layout}</alto>'


def _write_pages(folder: Path) -> None:
    chance = random.Random(PAGES)
    vocabulary = ["".join(chance.choices(_LETTERS, k=chance.randint(2, 9))) for _ in range(5000)]
    (folder / "truth").mkdir()
    (folder / "read").mkdir()
    for number in range(PAGES):
        regions = [[" ".join(chance.choices(vocabulary, k=WORDS)) for _ in range(LINES)] for _ in range(REGIONS)]
        read = [
            "".join(chance.choice(["", "c", "rn"]) if chance.random() < 0.05 else letter for letter in line)
            for lines in regions
            for line in lines
        ]
        (folder / "truth" / f"p{number}.xml").write_text(_page_xml(regions), encoding="utf-8")
        (folder / "read" / f"p{number}.xml").write_text(_alto(read), encoding="utf-8")


def run() -> None:
    with TemporaryDirectory() as name:
        _write_pages(folder := Path(name))
        command = [DIVA, "evaluate", "text-recognition", f"truth={name}/truth", f"prediction={name}/read", "--json"]
        own, other = by_turns(command, [sys.executable, "-c", _DINGLEHOPPER, folder], repeats=3)
        metrics = json.loads(subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout)["metrics"]
        difference = abs(metrics["cer"] - float((folder / "cer").read_text()))
    show(f"100 pages with {metrics['characters']:,} characters", own.seconds, "s")
    show("dinglehopper", other.seconds, "s")
    show("sooner than dinglehopper", other.seconds / own.seconds, "times", at_least=10)
    show("the same in CPU time", other.cpu_seconds / own.cpu_seconds, "times", at_least=10)
    show("the difference between the two character error rates", difference, at_most=0)
    show("memory", own.megabytes, "MB", at_most=500)
