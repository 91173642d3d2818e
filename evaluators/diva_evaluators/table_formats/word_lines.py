"""The format `lines`: each line is an item's name and some words."""

from collections.abc import Iterator
from pathlib import Path

from diva_evaluators import text_files
from diva_evaluators.table_formats.base import Reading, Row, TableFormat


class WordLines(TableFormat):
    title = "Lines of a text file"
    description = "one text file with a line for each item, which starts with the item's name"
    suffixes = (".txt",)
    item_suffix = ".txt"
    has_exact_names = True

    def rows(self, path: Path, reading: Reading) -> Iterator[Row]:
        # Comments hold entrants' contact details, so they are dropped.
        for number, (key, *words) in text_files.word_lines(path):
            yield Row(key, f"{reading.name}, line {number}", (" ".join(words) + "\n").encode())


FORMAT = WordLines()
