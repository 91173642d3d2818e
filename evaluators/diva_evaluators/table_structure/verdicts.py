"""A box for everything that is counted at the level `cell`."""

from collections.abc import Iterator, Sequence

import numpy as np

from diva_evaluators import shapes
from diva_evaluators.report import Metrics
from diva_evaluators.shapes import Shape, Verdict, box
from diva_evaluators.table_structure.segments import UNLABELLED, Comparison, Integers, Overlap, unpack
from diva_evaluators.table_structure.xml_files import MAX_POSITIONS, Box, Cell, Colour, colour_of

VERDICTS = {
    "missed": Verdict("Missed cell", shapes.RED),
    "false": Verdict("False alarm: a cell where the truth has none", shapes.PINK),
    "over_segmented": Verdict("Over-segmented: a true cell that was cut into pieces", shapes.PLUM),
    "under_segmented": Verdict("Under-segmented: a predicted cell that merges true ones", shapes.CYAN),
    "partial": Verdict("Partial: it shares too little ink with its true cell", shapes.YELLOW),
    "unmatched": Verdict("Cell without a match, such as a piece or a merged cell", shapes.BLACK),
    "correct": Verdict("Correct cell", shapes.BLUE, error=False),
}


class _Segments:
    """Where one side's segments lie. A segment is all the cells of one colour, if they hold ink that counts."""

    def __init__(self, side: str, colours: Integers, cells: Sequence[Cell], size: tuple[int, int]) -> None:
        self._side, self._size = side, size
        channels = np.stack(unpack(np.unique(colours[colours != UNLABELLED])), axis=1)
        self._colours: list[Colour] = [(red, green, blue) for red, green, blue in channels.tolist()]
        self._boxes: dict[Colour, list[Box]] = {}
        for cell in cells:
            self._boxes.setdefault(cell.colour, []).append(cell.box)

    def shape(self, segment: int, verdict: str, figures: Metrics) -> Shape:
        colour = self._colours[segment]
        boxes = np.array(self._boxes[colour]).clip(0, self._size * 2)
        edges = [*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist()]
        return box(edges, verdict, f"{self._side} cell{_place(colour)}", figures)


def shapes_of(
    overlap: Overlap, true_cells: Sequence[Cell], predicted_cells: Sequence[Cell], size: tuple[int, int]
) -> Iterator[Shape]:
    """T-Truth's classes overlap, so a cell may get two boxes. One that is in no class is `unmatched`."""
    comparison = Comparison(overlap, "cell")
    truth, result = comparison.truth, comparison.result
    true = _Segments("True", overlap.truth, true_cells, size)
    predicted = _Segments("Predicted", overlap.result, predicted_cells, size)
    correct, partial = comparison.matches()
    for pair in np.flatnonzero(correct | partial).tolist():
        shared, segment = int(comparison.shared[pair]), int(result.of_pair[pair])
        figures: Metrics = {
            "precision": shared / int(result.sizes[segment]),
            "recall": shared / int(truth.sizes[truth.of_pair[pair]]),
        }
        yield predicted.shape(segment, "correct" if correct[pair] else "partial", figures)
    sides = (truth, true, "missed", "over_segmented"), (result, predicted, "false", "under_segmented")
    for side, segments, if_untouched, if_split in sides:
        for segment in np.flatnonzero(side.untouched).tolist():
            yield segments.shape(segment, if_untouched, {})
        for segment in np.flatnonzero(side.is_split).tolist():
            yield segments.shape(segment, if_split, {"pieces": int(side.pieces[segment])})
    for side, segments, *_ in sides:
        for segment in np.flatnonzero(~side.untouched & ~side.is_split & (side.total(correct | partial) == 0)).tolist():
            yield segments.shape(segment, "unmatched", {})


def _place(colour: Colour) -> str:
    """Counts from 1. A file may give any colours, and then they tell no place."""
    red, green, blue = colour
    table, rows, columns = red - colour_of(0, 0, 0, 0, 0)[0], divmod(green, 256), divmod(blue, 256)
    if not all(1 <= number <= MAX_POSITIONS for number in (table, *rows, *columns)):
        return ""
    return f" in table {table}, {_span('row', *rows)}, {_span('column', *columns)}"


def _span(noun: str, first: int, last: int) -> str:
    return f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"
