"""The tolerance of each truth line: a quarter of its distance to its neighbours, capped by the page's mean."""

import math

import numpy as np

from diva_evaluators.hisdoc_baselines.chains import Chains, Floats, Ints, ranges

FAR = 250.0
WINDOW = 10
SHARE = 0.25

# Projections only choose candidates, and the official formulas then decide. This covers their rounding errors.
_SLACK = 0.01
_PAIRS_AT_ONCE = 2_000_000


def tolerances(truth: Chains) -> Floats:
    """One for each chain, none of which may be empty."""
    distances = np.array([_neighbour_distance(truth, chain) for chain in range(len(truth))])
    valid = (distances > 0) & (distances < FAR)
    mean = np.cumsum(distances[valid])[-1] / valid.sum() if valid.any() else FAR
    return SHARE * np.where(valid, np.minimum(distances, mean), mean)


def _neighbour_distance(truth: Chains, chain: int) -> float:
    span = truth.span(chain)
    x, y = truth.x[span], truth.y[span]
    angle = _angle(x, y)
    cos, sin = math.cos(angle), math.sin(angle)
    others = _chains_alongside(truth, chain, cos, sin)
    sizes = truth.sizes[others]
    points, owners = ranges(truth.starts[others], sizes), others.repeat(sizes)
    qx, qy = truth.x[points], truth.y[points]
    q_across = qx * sin + qy * cos
    p_across = x * sin + y * cos
    # How near each neighbouring point comes at best. Only those below the distance so far can lower it.
    at_best = np.maximum(q_across - p_across.max(), p_across.min() - q_across) - _SLACK

    distance, start = FAR, 0
    while start < len(x) and distance > 0 and len(near := (at_best < distance).nonzero()[0]):
        # The first point alone usually finds the next line, which rules out all lines behind it.
        block = slice(start, start + max(_PAIRS_AT_ONCE // len(near), 1) if start else 1)
        distance = _search(truth, x[block], y[block], qx[near], qy[near], owners[near], cos, sin, distance)
        start = block.stop
    return distance


def _search(
    truth: Chains, px: Ints, py: Ints, qx: Ints, qy: Ints, owners: Ints, cos: float, sin: float, distance: float
) -> float:
    """The distance after the points p have met the points q, which belong to the chains `owners`."""
    p_along, q_along = px * cos - py * sin, qx * cos - qy * sin
    order = q_along.argsort(kind="stable")
    q_along = q_along[order]
    first = q_along.searchsorted(p_along - (WINDOW + _SLACK))
    counts = q_along.searchsorted(p_along + (WINDOW + _SLACK)) - first
    p, q = np.arange(len(px)).repeat(counts), order[ranges(first, counts)]
    u, w = px[p] - qx[q], qy[q] - py[p]
    across = np.abs(u * sin - w * cos)
    hits = ((across < distance) & (np.abs(u * cos + w * sin) <= WINDOW)).nonzero()[0]
    if not len(hits):
        return distance

    # The official tool meets each point with each chain in turn, and passes over a chain whose box is farther than
    # the distance so far. That changes the result, so the meetings are replayed in its order.
    p, owners, across = p[hits], owners[q[hits]], across[hits]
    meetings = p * len(truth) + owners
    order = meetings.argsort(kind="stable")
    firsts = np.concatenate(([0], np.diff(meetings[order]).nonzero()[0] + 1))
    nearest = np.minimum.reduceat(across[order], firsts)
    p, owners = p[order[firsts]], owners[order[firsts]]
    box = truth.box_distance(owners, px[p], py[p])
    # After a meeting the distance is at most the larger of the two, so few meetings need the slow loop.
    matter = nearest <= np.minimum.accumulate(np.maximum(nearest, box))
    for to_box, to_point in zip(box[matter].tolist(), nearest[matter].tolist(), strict=True):
        if to_box <= distance and to_point < distance:
            distance = to_point
    return distance


def _chains_alongside(truth: Chains, chain: int, cos: float, sin: float) -> Ints:
    """The other chains within reach, but for those that lie wholly before or wholly behind this one."""
    near = truth.box_gaps(truth, chain) <= FAR
    near[chain] = False
    others = near.nonzero()[0]
    first, own = truth.starts[others], truth.span(chain)
    ends = np.array([first, first + truth.sizes[others] - 1])
    own_ends = np.array([own.start, own.stop - 1]).reshape(2, 1, 1)
    along = (truth.x[own_ends] - truth.x[ends]) * cos + (truth.y[ends] - truth.y[own_ends]) * sin
    alongside: Ints = others[np.abs(np.sign(along).sum(axis=(0, 1))) < 4]
    return alongside


def _angle(x: Ints, y: Ints) -> float:
    """The direction of writing, from 0 to 2π, with y pointing upwards."""
    angle = math.atan(_slope(x, -y))
    if (
        (-math.pi / 2 < angle <= -math.pi / 4 and y[0] > y[-1])
        or (-math.pi / 4 < angle <= math.pi / 4 and x[0] > x[-1])
        or (math.pi / 4 < angle <= math.pi / 2 and y[0] < y[-1])
    ):
        angle += math.pi
    return angle + 2 * math.pi if angle < 0 else angle


def _slope(x: Ints, v: Ints) -> float:
    n, smallest, largest = len(x), int(x.min()), int(x.max())
    if n == 1:
        return 0.0
    if smallest == largest:
        return math.inf
    x0, v0 = int(x[0]), int(v[0])
    dx, dv = x - x0, v - v0
    if n == 2:
        return int(dv[1]) / int(dx[1])
    if max(largest, 0) - min(smallest, 10_000) < 2:
        return math.inf
    # The sums are taken from the first point and moved back as Python integers, which cannot overflow.
    sum_dx, sum_dv = int(dx.sum()), int(dv.sum())
    sx, sv = sum_dx + n * x0, sum_dv + n * v0
    sxx = int(dx @ dx) + 2 * x0 * sum_dx + n * x0 * x0
    sxv = int(dx @ dv) + x0 * sum_dv + v0 * sum_dx + n * x0 * v0
    f = 1 / float(n * sxx - sx * sx)
    return sv * (-f * sx) + sxv * (f * n)
