"""Small label images and PAGE files for the tests of the shared core and the HisDoc image measures."""

import zipfile

import numpy as np
from PIL import Image


def write_labels(path, blue, red=0):
    blue = np.array(blue, np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.dstack([np.zeros_like(blue) + np.uint8(red), np.zeros_like(blue), blue])).save(path, "PNG")
    return path


def write_lines(path, *outlines, region="region_textline", size=(10, 6), more=""):
    lines = "".join(f'<TextLine id="l{n}"><Coords points="{points}"/></TextLine>' for n, points in enumerate(outlines))
    page = '<Page imageWidth="{}" imageHeight="{}">'.format(*size)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<PcGts>{page}<TextRegion id="{region}">{lines}</TextRegion>{more}</Page></PcGts>')
    return path


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path
