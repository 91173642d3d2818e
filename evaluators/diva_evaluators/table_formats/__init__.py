"""The formats of a table: one file that holds the truth or the results of many items."""

import importlib

from diva_evaluators.table_formats.base import TableFormat

# By its name in manifests, the module that has each format as FORMAT.
FORMATS = {
    "csv": "diva_evaluators.table_formats.csv_rows",
    "lines": "diva_evaluators.table_formats.word_lines",
    "texts": "diva_evaluators.table_formats.named_texts",
    "coco": "diva_evaluators.table_formats.coco",
}


def table_format(name: str) -> TableFormat:
    found: TableFormat = importlib.import_module(FORMATS[name]).FORMAT
    return found
