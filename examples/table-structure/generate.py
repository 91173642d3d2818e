"""Writes a small synthetic table competition: python generate.py DIR"""

import argparse
import itertools
import random
import shutil
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from diva_evaluators.table_structure.xml_files import Box, GridCell, write_tables

SPLITS = {"training": 3, "test": 4}
WIDTH, HEIGHT = 1275, 1650
MARGIN, ROW_HEIGHT = 110, 44
FONT = ImageFont.load_default(22)
VOCABULARY = "annual balance coal depth energy flow grain height index land output profit stock total yield"


class Page:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.image = Image.new("1", (WIDTH, HEIGHT), 1)
        self.draw = ImageDraw.Draw(self.image)
        self.words: list[str] = []
        self.tables: list[list[GridCell]] = []
        self.y = MARGIN
        for _ in range(rng.randint(1, 2)):
            self.paragraph()
            self.table()
        self.paragraph()

    def phrase(self, length: int) -> list[str]:
        return self.rng.choices(VOCABULARY.split(), k=length)

    def write(self, x: int, y: int, words: list[str]) -> None:
        for word in words:
            self.draw.text((x, y), word, font=FONT)
            left, top, right, bottom = map(int, self.draw.textbbox((x, y), word, font=FONT))
            # In word files y runs up from the bottom edge.
            edges = f'left="{left}" top="{HEIGHT - top}" right="{right}" bottom="{HEIGHT - bottom}"'
            self.words.append(f"  <word {edges}>{word}</word>\n")
            x = right + 8

    def paragraph(self) -> None:
        for _ in range(self.rng.randint(2, 4)):
            self.write(MARGIN, self.y, self.phrase(13))
            self.y += 32
        self.y += 30

    def table(self) -> None:
        """The first heading spans two columns, and a row's label may run to a second line."""
        columns = self.rng.randint(3, 5)
        xs = [MARGIN + (WIDTH - 2 * MARGIN) * column // columns for column in range(columns + 1)]
        cells = []
        for row in range(self.rng.randint(5, 7)):
            lines = 2 if row and self.rng.random() < 0.15 else 1
            bottom = self.y + ROW_HEIGHT + 26 * (lines - 1)
            starts = [0, *range(1 if row else 2, columns + 1)]
            for start, end in itertools.pairwise(starts):
                cells.append(GridCell(Box(xs[start], self.y, xs[end], bottom), row, row, start, end - 1))
                for line in range(1 if start else lines):
                    text = [f"{self.rng.uniform(1, 9000):.1f}"] if row and start else self.phrase(2 * (end - start))
                    self.write(xs[start] + 10, self.y + 8 + 26 * line, text)
            if not row:
                self.draw.line((xs[0], bottom, xs[-1], bottom))
            self.y = bottom
        self.tables.append(cells)
        self.y += 40

    def save(self, split: Path, name: str) -> None:
        for folder in ("images", "words", "gt"):
            (split / folder).mkdir(parents=True, exist_ok=True)
        self.image.save(split / "images" / f"{name}.png")
        docinfo = f' <docinfo width="{WIDTH}" height="{HEIGHT}" dpix="150"/>\n'
        words = f"<document>\n{docinfo} <words>\n{''.join(self.words)} </words>\n</document>\n"
        (split / "words" / f"{name}.xml").write_text(words)
        write_tables(split / "gt" / f"{name}.xml", f"{name}.png", self.tables)


def generate(folder: Path) -> None:
    for number, (split, count) in enumerate(SPLITS.items(), 1):
        rng = random.Random(split)
        with tempfile.TemporaryDirectory() as results:
            for name in (f"{number}000_{index:03}" for index in range(1, count + 1)):
                page = Page(rng)
                page.save(folder / "data" / split, name)
                # The sample result is the truth without its headings.
                tables = [[cell for cell in cells if cell.start_row] for cells in page.tables]
                write_tables(Path(results, f"{name}.xml"), f"{name}.png", tables)
            shutil.make_archive(str(folder / "sample-results" / split), "zip", results)
    (folder / "competition.yaml").write_bytes(Path(__file__).with_name("competition.yaml").read_bytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    generate(parser.parse_args().folder)
