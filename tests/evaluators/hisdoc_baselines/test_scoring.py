"""The pruned and vectorized measure against its definition, written out here with plain loops."""

import json
import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_evaluators.hisdoc_baselines import scoring
from diva_evaluators.hisdoc_baselines.chains import TooComplex, to_chains
from diva_evaluators.hisdoc_baselines.frames import Frames
from diva_evaluators.hisdoc_baselines.region_filter import lines_in_regions
from diva_evaluators.hisdoc_baselines.scoring import score_page
from diva_evaluators.hisdoc_baselines.tolerances import tolerances
from diva_evaluators.page_xml import as_points
from tests.support import shared_data


def chains(lines):
    return to_chains([as_points(line) for line in lines])


def listed(page):
    return [np.column_stack([page.x, page.y])[page.span(index)].tolist() for index in range(len(page))]


def plain_chain(line):
    points = []
    for p, q in pairwise(line):
        n = max(abs(q[0] - p[0]), abs(q[1] - p[1]))
        points += [[p[axis] + (2 * j * (q[axis] - p[axis]) + n) // (2 * n) for axis in (0, 1)] for j in range(n)]
    points.append(list(line[-1]))
    if len(points) <= 20:
        return points
    count = max(20, (len(points) - 1) // 5 + 1)
    return [points[int(i * ((len(points) - 1) / (count - 1)))] for i in range(count - 1)] + points[-1:]


def plain_angle(chain):
    n, xs, vs = len(chain), [x for x, _ in chain], [-y for _, y in chain]
    if n == 1:
        slope = 0
    elif min(xs) == max(xs) or (n > 2 and max(*xs, 0) - min(*xs, 10000) < 2):
        slope = math.inf
    elif n == 2:
        slope = (vs[1] - vs[0]) / (xs[1] - xs[0])
    else:
        f = 1 / (n * sum(x * x for x in xs) - sum(xs) ** 2)
        slope = sum(vs) * (-f * sum(xs)) + sum(x * v for x, v in zip(xs, vs, strict=True)) * (f * n)
    angle, quarter = math.atan(slope), math.pi / 4
    if angle > quarter:
        angle += math.pi * (vs[0] > vs[-1])
    elif angle > -quarter:
        angle += math.pi * (xs[0] > xs[-1])
    else:
        angle += math.pi * (vs[0] < vs[-1])
    return angle + 2 * math.pi * (angle < 0)


def plain_distance(chain, others):
    c, s = math.cos(plain_angle(chain)), math.sin(plain_angle(chain))

    def along(p, q):
        return (p[0] - q[0]) * c + (q[1] - p[1]) * s

    distance = 250
    for p in chain:
        for other in others:
            box = sum(max(min(axis) - v, v - max(axis), 0) for v, axis in zip(p, zip(*other, strict=True), strict=True))
            ends = [along(e, f) for e in (chain[0], chain[-1]) for f in (other[0], other[-1])]
            if box > distance or min(ends) > 0 or max(ends) < 0:
                continue
            for q in other:
                if abs(along(p, q)) <= 10:
                    distance = min(distance, abs((p[0] - q[0]) * s - (q[1] - p[1]) * c))
    return distance


def added(values):
    return float(np.cumsum(list(values))[-1])


def plain_tolerances(truth):
    distances = [plain_distance(chain, [other for other in truth if other is not chain]) for chain in truth]
    valid = [distance for distance in distances if 0 < distance < 250]
    mean = added(valid) / len(valid) if valid else 250
    return [0.25 * (min(distance, mean) if distance in valid else mean) for distance in distances]


def plain_cover(chain, points, t):
    nearest = np.abs(np.array(chain)[:, None] - np.array(points)).sum(axis=2).min(axis=1)
    return added(1 if d <= t else (3 * t - d) / (2 * t) if d < 3 * t else 0 for d in nearest) / len(chain)


def plain_lines(truth, prediction, ts):
    recalls = [plain_cover(g, np.concatenate(prediction), t) for g, t in zip(truth, ts, strict=True)]
    covers = np.array([[plain_cover(h, g, t) for g, t in zip(truth, ts, strict=True)] for h in prediction])
    precisions = [0] * len(prediction)
    while covers.max() > 0:
        h, g = np.unravel_index(covers.argmax(), covers.shape)
        precisions[h] = covers[h, g]
        covers[h, :] = covers[:, g] = 0
    return precisions, recalls


def random_lines(seed):
    """Lines of every direction and length, close enough to meet, with a share of level ones for the ties."""
    random = np.random.default_rng(seed)
    lines = []
    for _ in range(random.integers(1, 6)):
        step = random.choice([2, 15, 80])
        moves = random.integers(-step, step + 1, (random.integers(2, 5), 2)) * (random.random(2) < 0.8)
        lines.append((random.integers(-30, 120, 2) + moves.cumsum(axis=0)).tolist())
    return lines


def written_lines(seed):
    """Lines that run nearly side by side as on a page, in any direction, long enough to have several pieces."""
    random = np.random.default_rng(seed)
    angle = random.choice([0, np.pi / 2, np.pi, random.uniform(0, 2 * np.pi)])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    lines = []
    for across in random.integers(5, 60, random.integers(2, 5)).cumsum():
        along = np.linspace(random.integers(0, 25), random.integers(150, 260), count := random.integers(2, 5))
        lines.append(as_points(np.column_stack([along, across + random.integers(-6, 7, count)]) @ turn).tolist())
    return lines


pages = st.integers(0, 2**32).map(random_lines) | st.integers(0, 2**32).map(written_lines)


def test_reference_chains():
    cases = json.loads((shared_data("baselines") / "chains.json").read_text())
    assert listed(chains([case["polyline"] for case in cases])) == [case["chain"] for case in cases]


@given(pages)
def test_chains(lines):
    assert listed(chains(lines)) == [plain_chain(line) for line in lines]


def test_lines_without_a_chain_keep_their_place():
    assert listed(chains([[], [(1, 1), (1, 1)], [(3, 3)], [(0, 0), (100_001, 0)]])) == [[], [[1, 1]], [], []]


@settings(max_examples=150)
@given(pages)
@pytest.mark.slow
def test_tolerances(lines):
    assert tolerances(Frames(chains(lines))).tolist() == plain_tolerances(listed(chains(lines)))


@settings(max_examples=150)
@given(pages, pages, st.none() | st.integers(0, 40))
@pytest.mark.slow
def test_line_scores(truth, prediction, fixed):
    truth, prediction = chains(truth), chains(prediction)
    score, _ = score_page(truth, prediction, None if fixed is None else range(fixed, fixed + 1))
    expected = plain_lines(listed(truth), listed(prediction), score.tolerances)
    assert (score.line_precisions.tolist(), score.line_recalls.tolist()) == expected


def test_batches_do_not_change_the_score(monkeypatch):
    truth = chains([[(0, y), (600, y + y // 9)] for y in range(0, 400, 50)])
    prediction = chains([[(40, y + 20), (700, y)] for y in range(0, 400, 50)])
    whole, _ = score_page(truth, prediction)
    monkeypatch.setattr(scoring, "_POINTS_AT_ONCE", 100)
    monkeypatch.setattr("diva_evaluators.hisdoc_baselines.tolerances._AT_ONCE", 100)
    cut, _ = score_page(truth, prediction)
    assert 0 < whole.precision == cut.precision < 1
    assert 0 < whole.recall == cut.recall < 1


def test_a_range_of_tolerances_is_averaged():
    # Four pixels off earns 0, 1/2, 5/6 and 1 at the tolerances 1 to 4.
    score, _ = score_page(chains([[(0, 0), (100, 0)]]), chains([[(0, 4), (100, 4)]]), range(1, 5))
    assert score.precision == score.recall == pytest.approx((0.5 + 5 / 6 + 1) / 4)


@pytest.mark.parametrize(("truth", "prediction", "expected"), [(1, 0, (1, 0, 0)), (0, 1, (0, 1, 0)), (0, 0, (1, 1, 1))])
def test_empty_pages(truth, prediction, expected):
    line = [(0, 0), (9, 0)]
    score, _ = score_page(chains([line] * truth), chains([line] * prediction))
    assert (score.precision, score.recall, score.f_measure) == expected


def test_a_box_owns_its_left_and_top_sides_only():
    sides = [[(10, 0), (10, 90)], [(50, 0), (50, 90)], [(0, 20), (90, 20)], [(0, 60), (90, 60)], [(30, 30)]]
    regions = [as_points([(10, 20), (50, 20), (50, 60), (10, 60)]), as_points()]
    assert lines_in_regions([as_points(side) for side in sides], regions) == [0, 2]


def test_limits():
    with pytest.raises(TooComplex, match="5,000,000 pixels"):
        chains([[(0, 0), (90_000, 0)] * 100])
    heap = chains([[(0, 0), (5, 0)]] * 500)
    with pytest.raises(TooComplex, match="200,000 pairs"):
        score_page(heap, heap, range(1, 2))
