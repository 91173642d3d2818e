"""Command lines in the manner of the official tools."""

import argparse
from pathlib import Path
from typing import NoReturn

from diva_evaluators.errors import BadFile, BadUsage


class FlagParser(argparse.ArgumentParser):
    """Raises `BadUsage` for a wrong flag, so that it ends with the status 1 like any other failure."""

    def error(self, message: str) -> NoReturn:
        raise BadUsage(f"{message}\n{self.format_usage().strip()}")


def output_folder(prediction: Path, given: Path | None) -> Path:
    """The tools take `-out` as relative to the prediction's folder."""
    folder = prediction.parent / (given or "")
    if given and not folder.is_dir():
        raise BadFile(folder, "There is no such folder. -out is relative to the prediction's folder.")
    return folder
