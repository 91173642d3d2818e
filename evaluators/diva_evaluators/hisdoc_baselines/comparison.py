"""Compares the baselines of two files, and collects the warnings."""

from dataclasses import dataclass

from diva_evaluators import coordinates
from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.hisdoc_baselines.chains import MAX_SIDE, Chains, Floats, TooComplex, to_chains
from diva_evaluators.hisdoc_baselines.files import Baselines
from diva_evaluators.hisdoc_baselines.region_filter import lines_in_regions
from diva_evaluators.hisdoc_baselines.scoring import MAX_TOLERANCE, PageScore, score_page

_NO_CHAIN = f"fewer than two points, or a side of over {MAX_SIDE:,} pixels"
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Truth:
    baselines: Baselines
    chains: Chains


@dataclass(frozen=True)
class Comparison:
    truth: Truth
    prediction: Baselines
    kept: list[int]
    """The positions of the predicted lines that the region filter has kept."""
    predicted: Chains
    """The chains of those lines."""
    score: PageScore
    point_recalls: Floats
    warnings: list[str]


def fixed_tolerances(smallest: int | None, largest: int | None) -> range | None:
    """Returns None if each line has its own tolerance. The official tool asks for that with −1."""
    if smallest in (None, -1) and largest in (None, -1):
        return None
    if smallest is None or largest is None or -1 in (smallest, largest):
        raise BadUsage("Give both the minimum and the maximum tolerance, or neither.")
    if not 0 <= smallest <= largest <= MAX_TOLERANCE:
        raise BadUsage(
            f"The tolerances are {smallest} and {largest}, but need 0 <= minimum <= maximum <= {MAX_TOLERANCE}."
        )
    return range(smallest, largest + 1)


def as_truth(baselines: Baselines) -> Truth:
    path = baselines.path
    try:
        chains = to_chains(baselines.lines)
    except TooComplex as error:
        raise BadFile(path, str(error)) from None
    if not chains.sizes.all():
        label = baselines.labels[chains.sizes.argmin()]
        raise BadFile(path, f"The baseline of {label} has {_NO_CHAIN}, which a true line must not.")
    return Truth(baselines, chains)


def check_size(size: tuple[int, int] | None, prediction: Baselines, *, of: str = "the truth for") -> None:
    """Refuses lines found on a page of another size. Lines that overflow the stated size show it to be a mistake."""
    if not size or not prediction.size or size == prediction.size:
        return
    if all((line <= prediction.size).all() for line in prediction.lines):
        sizes = "{}×{}, but {} {}×{}".format(*prediction.size, of, *size)
        raise BadFile(prediction.path, f"It has the wrong size: it is for a page of {sizes}. {coordinates.RESCALE}")


def size_warnings(size: tuple[int, int], baselines: Baselines, *, of: str = "the truth for") -> list[str]:
    """For lines that are scored although they do not suit a page of that size."""
    if baselines.size and baselines.size != size:
        sizes = "{}×{}, but {} {}×{}".format(*baselines.size, of, *size)
        return [f"WRONG PAGE SIZE: it is for a page of {sizes}. Its coordinates are scored as they stand."]
    if not baselines.size and coordinates.overflows(baselines.lines, size):
        page = "the page of {}×{} pixels".format(*size)
        return [f"WRONG PAGE SIZE: its lines reach far beyond {page}. If they are for another size, scale them."]
    return []


def compare(
    truth: Truth, prediction: Baselines, *, region_filter: bool = False, fixed: range | None = None
) -> Comparison:
    """Scores one page. Any `BadFile` that it raises is about the prediction."""
    true, path = truth.baselines, prediction.path
    warnings = [f"In the truth: {text}" for text in true.warnings]
    notes = list(prediction.warnings)
    if true.lines and not prediction.lines and not notes:
        notes.append("NO BASELINES: it holds no lines.")
    kept = list(range(len(prediction.lines)))
    try:
        if region_filter and true.regions is None:
            warnings.append("The truth is a text file, which has no regions, so the region filter is off.")
        elif region_filter and true.regions is not None:
            kept = lines_in_regions(prediction.lines, true.regions)
            if prediction.lines and not kept:
                notes.append(f"NO LINE LEFT: none of its {len(prediction.lines)} lines touches a region of the truth.")
        predicted = to_chains([prediction.lines[line] for line in kept])
        score, point_recalls = score_page(truth.chains, predicted, fixed)
    except TooComplex as error:
        raise BadFile(path, str(error)) from None

    if empty := [prediction.labels[line] for line, size in zip(kept, predicted.sizes, strict=True) if not size]:
        notes.append(f"Baselines with {_NO_CHAIN} count with precision 0: {len(empty)}, first {empty[0]}.")
    if size := true.size if prediction.size else true.credible_size:
        notes += size_warnings(size, prediction)
    warnings += [f"In the prediction: {text}" for text in notes]
    warnings += coordinates.fraction_warnings(true.lines, "truth")
    warnings += coordinates.fraction_warnings(prediction.lines, "prediction")
    # Lines of a scaled page often fall on other true lines, and so keep much of their recall.
    if score.recall < _NEARLY_ALL:
        warnings += coordinates.scale_warnings(true.lines, prediction.lines)
    return Comparison(truth, prediction, kept, predicted, score, point_recalls, warnings)
