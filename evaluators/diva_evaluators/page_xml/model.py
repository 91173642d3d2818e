"""A page as its file has it: in file order, with its nesting. Each measure applies its own order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.int64]
"""One row (x, y) for each vertex. There may be none."""

MAIN_TEXT_REGION = "region_textline"
"""The id that DIVA-HisDB gives the main text's region. Each gloss has a region of its own."""


def as_points(vertices: ArrayLike = ()) -> Points:
    """Pairs up any finite numbers, and rounds halves up."""
    return np.floor(np.asarray(vertices, dtype=np.float64) + 0.5).astype(np.int64).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class TextLine:
    id: str | None
    polygon: Points = field(default_factory=as_points)
    baseline: Points | None = None
    """None without a `Baseline` element. One without points gives an empty array."""

    @property
    def label(self) -> str:
        """How a message names the line."""
        return describe("line", self.id)


@dataclass(frozen=True, eq=False)
class Region:
    id: str | None
    polygon: Points = field(default_factory=as_points)
    children: tuple[Region | TextLine, ...] = ()
    kind: str = "TextRegion"
    """The element's name, such as `GraphicRegion` or `TableCell`."""
    type: str | None = None
    """The `type` attribute, such as `marginalia`."""

    @property
    def label(self) -> str:
        """How a message names the region."""
        return describe("region", self.id)

    @property
    def own_lines(self) -> list[TextLine]:
        """The lines that are direct children."""
        return [child for child in self.children if isinstance(child, TextLine)]

    @property
    def lines(self) -> list[TextLine]:
        """The lines at any depth."""
        return [line for child in self.children for line in (child.lines if isinstance(child, Region) else [child])]

    def walk(self) -> Iterator[Region]:
        """This region, then every region inside it."""
        yield self
        for child in self.children:
            if isinstance(child, Region):
                yield from child.walk()


@dataclass(frozen=True, eq=False)
class Page:
    image_name: str | None = None
    width: int | None = None
    height: int | None = None
    regions: tuple[Region, ...] = ()
    """The top-level regions of every kind."""
    reading_order: tuple[str, ...] = ()
    """The ids that `ReadingOrder` refers to, as they appear, unknown and repeated ones included."""
    further_pages: int = 0
    """How many more `Page` elements the file holds. Only the first is read."""
    unread_lines: int = 0
    """How many lines it has inside another line, or under a name in another letter case."""

    def unread_warnings(self, subject: str) -> list[str]:
        if not self.unread_lines:
            return []
        advice = "Spell each <TextLine>, and put none inside another."
        return [f"{subject} has {self.unread_lines} lines that are not read. {advice}"]

    @property
    def lines(self) -> list[TextLine]:
        """The lines at any depth."""
        return [line for region in self.regions for line in region.lines]

    def walk(self) -> Iterator[Region]:
        """The regions at any depth."""
        for region in self.regions:
            yield from region.walk()

    def regions_named(self, region_id: str = MAIN_TEXT_REGION) -> list[Region]:
        """The outermost regions with exactly that id, at any depth. Ids repeat in real files."""
        return _named(self.regions, region_id)

    def lines_of(self, region_id: str = MAIN_TEXT_REGION) -> list[TextLine]:
        """The lines that belong to a region, by default the main text's.

        Nesting decides and position does not: a gloss between two lines lies inside the main text's outline.
        """
        return [line for region in self.regions_named(region_id) for line in region.lines]


def describe(noun: str, element_id: str | None) -> str:
    return f"{noun} {element_id[:60]!r}" if element_id else f"a {noun} without an id"


def _named(children: tuple[Region | TextLine, ...], region_id: str) -> list[Region]:
    found = []
    for child in children:
        if isinstance(child, Region):
            found += [child] if child.id == region_id else _named(child.children, region_id)
    return found
