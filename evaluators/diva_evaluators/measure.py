"""The base class of every bundled evaluator, which declares its ports, scores one item and aggregates the items."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from diva_evaluators.errors import BadUsage
from diva_evaluators.file_sets import FileSet
from diva_evaluators.options import Option
from diva_evaluators.report import Details, Metrics, Report
from diva_evaluators.shapes import PageShapes, Verdict

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    import numpy as np
    from numpy.typing import NDArray

    from diva_evaluators.scoring import Item

TRUTH = "truth"
PREDICTION = "prediction"
PAGE = "image"

# What a measure keeps of one item. It is sent between processes, so it is small and can be pickled.
Score = TypeVar("Score")
# One item's files, by input.
Files = Mapping[str, Path]
# Gives the ranking metric for the items at these positions, which may repeat.
Resampler = Callable[["NDArray[np.int64]"], float | None]


@dataclass(frozen=True)
class Input:
    # The extensions of the files that are read from a folder or ZIP, in lower case. The first is the usual one.
    suffixes: tuple[str, ...]
    description: str
    optional: bool = False
    # The manifest names the file after the input, unless this gives another stem.
    stem: str | None = None


PAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".jp2", ".j2k", ".bmp", ".gif", ".webp", ".pnm", ".pbm", ".pgm", ".ppm"
)  # fmt: skip
PAGE_INPUT = Input(PAGE_SUFFIXES, "The page, to draw the errors over.", optional=True, stem="page")


class Measure(ABC, Generic[Score]):
    """The class attributes are the only declaration of an evaluator. Its manifest, help and flags are made from them.

    Each option is a class attribute of the type `Option`. A method rejects a file by raising `BadFile` with its path.
    """

    # The platform's catalogue shows these two.
    description: ClassVar[str]
    citation: ClassVar[str] = ""
    # How many cores the platform gives it.
    cpus: ClassVar[int] = 2
    # These must include `truth`, whose files name the items, and `prediction`.
    inputs: ClassVar[Mapping[str, Input]]
    ranking_metric: ClassVar[str]
    # The meaning of each "#rrggbb" in the pictures. A measure that has one implements `draw`.
    legend: ClassVar[Mapping[str, str]] = {}
    # What each kind of shape means, in the legend's order. A measure that has some implements `shapes`.
    verdicts: ClassVar[Mapping[str, Verdict]] = {}
    # What the site calls an item's details, by their keys. It also applies them to reports that are stored already.
    headings: ClassVar[Mapping[str, str]] = {}
    # If True, one malformed file, or one file of an unknown item, makes it refuse a whole ZIP of predictions.
    refuses_faulty_zip: ClassVar[bool] = False

    def __init__(self, **values: object) -> None:
        options = self.options()
        if unknown := values.keys() - options.keys():
            known = ", ".join([*self.inputs, *options])
            raise BadUsage(f"There is no input or option {min(unknown)!r}. This evaluator takes: {known}.")
        for name, option in options.items():
            setattr(self, name, option.parse(name, values.get(name)))

    @classmethod
    def options(cls) -> dict[str, Option[Any]]:
        attributes = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
        return {name: value for name, value in attributes.items() if isinstance(value, Option)}

    def over_limit(self, predictions: Mapping[str, Path]) -> Mapping[str, str]:
        """The items that must fail so that the others fit into memory together, each with the reason."""
        return {}

    @abstractmethod
    def score(self, files: Files) -> Score:
        """Scores one item."""

    @abstractmethod
    def worst(self, files: Files) -> Score:
        """Scores an item whose prediction failed. It reads the truth, so that broken truth is never passed over."""

    def absent(self, files: Files) -> Score | None:
        """Scores an item that has no prediction file, where that is a valid answer and no failure."""
        return None

    @abstractmethod
    def check(self, prediction: Path) -> Sequence[str] | None:
        """Raises `BadFile` if the prediction is malformed, and may return warnings. The truth is not at hand."""

    def check_size(self, prediction: Path, size: tuple[int, int]) -> Sequence[str] | None:
        """Raises `BadFile` if `score` would refuse it for a page of this width and height, and may return warnings."""
        return None

    @abstractmethod
    def aggregate(self, scores: Sequence[Score]) -> Metrics:
        """The metrics of one or more items."""

    def item_metrics(self, score: Score) -> Metrics:
        return self.aggregate([score])

    def item_details(self, score: Score) -> Details:
        return {}

    def item_warnings(self, score: Score) -> Sequence[str]:
        return ()

    def warnings(self, scores: Sequence[Score]) -> Sequence[str]:
        """What is said once of the whole set, such as a fault that every page has."""
        return ()

    def details(self, scores: Sequence[Score]) -> Details:
        return {}

    def resampler(self, scores: Sequence[Score], metric: str) -> Resampler:
        """The result is called 1000 times, so override this to prepare arrays for the metrics that tasks rank by."""
        return lambda positions: self.aggregate([scores[position] for position in positions.tolist()])[metric]

    def draw(self, files: Files, stem: Path) -> list[Path]:
        """Writes an item's error pictures, whose paths start with `stem`. The first has the page's size."""
        return []

    def shapes(self, files: Files) -> PageShapes:
        """What was right and wrong on the page. If the prediction is absent or has failed, `files` lacks it."""
        return PageShapes(())

    def drawn_details(self, files: Files) -> Details:
        """An item's details that are too large to store, and are made when shapes would be. `files` is as there."""
        return {}

    @classmethod
    def shows_errors(cls) -> bool:
        """Returns True if it has shapes or drawn details."""
        return bool(cls.verdicts) or cls.drawn_details is not Measure.drawn_details

    def score_sets(self, sets: Mapping[str, FileSet]) -> Report | None:
        """Scores inputs in which one file holds many items. None leaves them to be paired by name, file by file."""
        return None

    def cut_sets(self, sets: Mapping[str, FileSet], scratch: Path) -> "tuple[list[Item], list[str]] | None":
        """Cuts tables into a small file for each item, below `scratch`. Returns the items and warnings.

        None leaves the inputs to be paired by name.
        """
        return None

    @classmethod
    def add_file_arguments(cls, parser: "ArgumentParser") -> None:
        """Adds the files to the shared `diva compat` command, which adds a flag for each option itself."""
        for name, port in cls.inputs.items():
            parser.add_argument(f"--{name.replace('_', '-')}" if port.optional else name, type=Path)

    def run_command(self, arguments: "Namespace") -> int | None:
        """Runs the shared `diva compat` command and returns its exit status. None prints as `diva evaluate` does."""
        return None


def mean_resampler(values: Sequence[float | None]) -> Resampler:
    """Returns the resampler of a metric that is the mean of the items' defined values."""
    import numpy as np

    numbers = np.array(values, dtype=float)
    defined, numbers = ~np.isnan(numbers), np.nan_to_num(numbers)

    def resample(positions: "NDArray[np.int64]") -> float | None:
        count = np.count_nonzero(defined[positions])
        return float(numbers[positions].sum() / count) if count else None

    return resample
