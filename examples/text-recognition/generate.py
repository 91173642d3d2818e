"""Writes two small synthetic text recognition competitions, on pages and on their lines: python generate.py DIR"""

import argparse
import random
from pathlib import Path
from xml.sax.saxutils import escape

from PIL import Image, ImageDraw, ImageFilter, ImageFont

SPLITS = {"practice": 3, "test": 4}
WIDTH, MARGIN, LINE_HEIGHT, LINES_PER_PAGE = 1100, 60, 56, 6
SUBJECTS = ["The miller", "A merchant from the north", "Our clerk", "The harbour master", "Her brother"]
DEEDS = ["paid for", "wrote down", "carried home", "counted", "asked about"]
THINGS = ["12 sacks of corn", "the morning's letters", 'a boat named "Heron"', "salt, wool and iron", "the old map"]
MISREADINGS = {"e": "c", "l": "1", "m": "rn", "h": "b", ",": ".", " ": ""}
PAGE = """<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Metadata>
<Creator>generate.py</Creator><Created>1970-01-01T00:00:00</Created><LastChange>1970-01-01T00:00:00</LastChange>
</Metadata>
<Page imageFilename="{name}.png" imageWidth="{width}" imageHeight="{height}">
<TextRegion id="text"><Coords points="0,0 {width},0 {width},{height} 0,{height}"/>
{lines}
</TextRegion>
</Page>
</PcGts>
"""


def line_box(row: int) -> tuple[int, int, int, int]:
    top = MARGIN + row * LINE_HEIGHT
    return MARGIN // 2, top, WIDTH - MARGIN // 2, top + LINE_HEIGHT


def draw_page(lines: list[str], rng: random.Random) -> Image.Image:
    """One spot is smudged, so that a real recognizer makes some errors."""
    page = Image.new("L", (WIDTH, 2 * MARGIN + LINES_PER_PAGE * LINE_HEIGHT), 238)
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(32)
    for row, line in enumerate(lines):
        pen.text((MARGIN, line_box(row)[1] + 8), line, font=font, fill=rng.randint(10, 60))
    left, top = rng.randint(MARGIN, WIDTH // 3), line_box(rng.randrange(LINES_PER_PAGE))[1]
    page.paste(page.crop((left, top, left + 120, top + LINE_HEIGHT)).filter(ImageFilter.GaussianBlur(3)), (left, top))
    return page


def page_xml(name: str, page: Image.Image, lines: list[str]) -> str:
    elements = []
    for row, line in enumerate(lines):
        coords = '<Coords points="{0},{1} {2},{1} {2},{3} {0},{3}"/>'.format(*line_box(row))
        text = f"<TextEquiv><Unicode>{escape(line)}</Unicode></TextEquiv>"
        elements.append(f'<TextLine id="line{row + 1}">{coords}{text}</TextLine>')
    return PAGE.format(name=name, width=page.width, height=page.height, lines="\n".join(elements))


def misread(line: str, rng: random.Random) -> str:
    return "".join(MISREADINGS.get(letter, letter) if rng.random() < 0.1 else letter for letter in line)


def write(path: Path, content: str | Image.Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        content.save(path)


def generate(folder: Path) -> None:
    for number, (split, count) in enumerate(SPLITS.items(), 1):
        rng = random.Random(split)
        true_rows, read_rows = [], []
        for name in (f"page-{100 * number + index}" for index in range(count)):
            lines = [" ".join(map(rng.choice, (SUBJECTS, DEEDS, THINGS))) + "." for _ in range(LINES_PER_PAGE)]
            page, read = draw_page(lines, rng), [misread(line, rng) for line in lines]
            write(folder / "pages" / split / "images" / f"{name}.png", page)
            write(folder / "pages" / split / "truth" / f"{name}.xml", page_xml(name, page, lines))
            write(folder / "results/pages" / split / f"{name}.txt", "\n".join(read) + "\n")
            for row in range(LINES_PER_PAGE):
                file = f"{name}-line-{row + 1}.png"
                write(folder / "lines" / split / "images" / file, page.crop(line_box(row)))
                true_rows.append(f"{file}\t{lines[row]}\n")
                read_rows.append(f"{file}\t{read[row]}\n")
        write(folder / "lines" / split / "truth.tsv", "".join(true_rows))
        write(folder / "results/lines" / f"{split}.tsv", "".join(read_rows))
    (folder / "competition.yaml").write_bytes(Path(__file__).with_name("competition.yaml").read_bytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    generate(parser.parse_args().folder)
