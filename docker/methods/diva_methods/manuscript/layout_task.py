"""The command line of the layout task: in.jpg out.png."""

import argparse
from pathlib import Path


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("image", type=Path, help="the scan to read")
    parser.add_argument("layout", type=Path, help="the PNG file to write")
    return parser
