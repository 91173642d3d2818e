"""Average precision and the related metrics."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.text_localization.matching import FlagParser, Matching
from diva_evaluators.text_localization.polygons import Numbers

MAX_CURVE_POINTS = 500


def pool(matchings: Sequence[Matching]) -> Matching:
    """Equal scores keep the order in which the images are given."""
    scores = np.concatenate([np.empty(0), *(one.scores for one in matchings)])
    hits = np.concatenate([np.empty(0, bool), *(one.hits for one in matchings)])
    order = np.argsort(-scores, kind="stable")
    return Matching(
        sum(one.words for one in matchings), sum(one.ignored for one in matchings), scores[order], hits[order]
    )


def overall_metrics(pooled: Matching) -> dict[str, float]:
    at_hits = _precisions(pooled.hits)[pooled.hits]
    # Precision rises only at a hit, so its later maxima lie at hits too.
    envelope = np.maximum.accumulate(at_hits[::-1])[::-1]
    needed_hits = [max(1, -(-tenths * pooled.words // 10)) for tenths in range(11)]
    return plain_metrics(pooled) | {
        "ap_interpolated": _share(envelope.sum(), pooled.words),
        "ap_11_point": _share(sum(envelope[hits - 1] for hits in needed_hits if hits <= len(envelope)), 11),
    }


def image_metrics(matching: Matching) -> dict[str, float]:
    if matching.words:
        return plain_metrics(matching)
    is_clean = float(not len(matching.hits))
    return plain_metrics(matching) | {"ap": is_clean, "precision": is_clean, "recall": 1.0, "hmean": is_clean}


def average_precision(hits: FlagParser, words: int) -> float:
    """Without interpolation. `hits` is in order of falling score."""
    ranks = np.flatnonzero(hits) + 1
    return _share((np.arange(1, len(ranks) + 1) / ranks).sum(), words)


def ap_resampler(matchings: Sequence[Matching], names: Sequence[str]) -> Callable[[NDArray[np.int64]], float]:
    """Gives the AP of the images at some positions, which may repeat, without sorting their detections again."""
    by_name = sorted(range(len(names)), key=names.__getitem__)
    pooled = pool([matchings[image] for image in by_name])
    images = np.repeat(by_name, [len(matchings[image].hits) for image in by_name])
    images = images[np.argsort(-np.concatenate([matchings[image].scores for image in by_name]), kind="stable")]
    words = np.array([one.words for one in matchings])
    # An image's detections of one score form a run, which is repeated as a whole.
    is_start = np.ones(len(images), bool)
    is_start[1:] = (images[1:] != images[:-1]) | (pooled.scores[1:] != pooled.scores[:-1])
    starts = np.flatnonzero(is_start)
    lengths, owners = np.diff(starts, append=len(images)), images[starts]

    def resample(positions: NDArray[np.int64]) -> float:
        runs = np.arange(len(starts)).repeat(np.bincount(positions, minlength=len(words))[owners])
        sizes = lengths[runs]
        chosen = (starts[runs] + sizes - sizes.cumsum()).repeat(sizes) + np.arange(sizes.sum())
        return average_precision(pooled.hits[chosen], words[positions].sum())

    return resample


def curve(pooled: Matching) -> list[dict[str, float]]:
    """Recall and precision after evenly spaced detections, the first and the last among them."""
    found, count = np.cumsum(pooled.hits, dtype=np.int64), len(pooled.hits)
    return [
        {
            "score": float(pooled.scores[k]),
            "recall": _share(found[k], pooled.words),
            "precision": _share(found[k], k + 1),
        }
        for k in np.linspace(0, count - 1, min(count, MAX_CURVE_POINTS)).round().astype(int).tolist()
    ]


def plain_metrics(matching: Matching) -> dict[str, float]:
    matched, detections = int(matching.hits.sum()), len(matching.hits)
    return {
        "ap": average_precision(matching.hits, matching.words),
        "precision": _share(matched, detections),
        "recall": _share(matched, matching.words),
        "hmean": _share(2 * matched, detections + matching.words),
        "gt": matching.words,
        "detections": detections,
        "ignored": matching.ignored,
        "matched": matched,
    }


def _precisions(hits: FlagParser) -> Numbers:
    return np.cumsum(hits, dtype=np.float64) / np.arange(1, len(hits) + 1)


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0
