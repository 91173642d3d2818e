from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators.table_structure.segments import LEVELS, UNLABELLED, Overlap, pack
from diva_evaluators.table_structure.xml_files import colour_of


def counts(runs):
    """A run is a truth colour, a result colour and a number of pixels."""
    sides = [np.array([pack(*run[side]) if run[side] else UNLABELLED for run in runs], np.int64) for side in (0, 1)]
    return Overlap.of(*(side.repeat([run[2] for run in runs]) for side in sides)).counts()


def cell(column):
    return colour_of(1, 0, 0, column, column)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(cell(0), cell(5), 90), (cell(0), None, 10)], {"correct": 1}),
        ([(cell(0), cell(0), 89), (cell(0), None, 11)], {"partial": 1}),
        ([(cell(0), cell(0), 17), (cell(0), None, 2)], {"correct": 1}),
        ([(cell(0), cell(0), 10), (cell(0), None, 90)], {}),
        ([(cell(0), cell(0), 11), (cell(0), cell(1), 89)], {"over_segmentations": 1, "over_segmented": 1}),
        ([(cell(0), cell(0), 11), (cell(1), cell(0), 89)], {"under_segmentations": 1, "under_segmented": 1}),
        ([(cell(0), cell(column), 10) for column in range(10)], {"over_segmentations": -1}),
        ([(cell(0), None, 5), (None, cell(0), 5)], {"missed": 1, "false_alarms": 1, "n_false_alarms": 1}),
    ],
)
def test_thresholds(runs, expected):
    found = counts(runs)["cell"]._asdict()
    assert {name: count for name, count in found.items() if count and "components" not in name} == expected


def test_spans_of_two_tables_collide_as_in_t_truth():
    found = counts([(colour_of(1, 0, 0, 0, 2), None, 5), (colour_of(2, 0, 0, 0, 1), None, 5)])
    assert (found["colspan"].gt_components, found["cell"].gt_components, found["col"].f_measure) == (1, 2, None)


def key(colour, level):
    if colour is None:
        return None
    r, g, b = colour
    rows, columns = g // 256 != g % 256, b // 256 != b % 256
    keys = {"table": r, "cell": colour, "rowspan" if rows else "row": r + g, "colspan" if columns else "col": r + b}
    return (r + g, r + b) if level == "rowcolspan" and rows and columns else keys.get(level)


def by_definition(runs, level):
    gs, ss, w = Counter(), Counter(), Counter()
    for truth, result, pixels in runs:
        g, s = key(truth, level), key(result, level)
        gs[g] += pixels
        ss[s] += pixels
        w[g, s] += pixels
    del gs[None], ss[None]
    rows, columns = [[w[g, s] for s in ss] for g in gs], [[w[g, s] for g in gs] for s in ss]
    over, under = ([sum(10 * x > sum(one) for x in one) for one in side if any(one)] for side in (rows, columns))
    pairs = [(g, s) for g in gs for s in ss if w[g, s]]
    correct = [(g, s) for g, s in pairs if w[g, s] >= 9 * gs[g] // 10 and w[g, s] >= 9 * ss[s] // 10]
    partial = [
        (g, s)
        for g, s in pairs
        if (g, s) not in correct
        and w[g, s] > gs[g] // 10
        and w[g, s] > ss[s] // 10
        and not any(10 * w[g, other] >= ss[other] for other in ss if other != s)
        and not any(10 * w[other, s] >= gs[other] for other in gs if other != g)
    ]
    alarms = len(ss) - len(under)
    return (
        *(len(gs), len(ss), sum(over) - len(over), sum(under) - len(under), alarms),
        *(sum(n > 1 for n in over), sum(n > 1 for n in under), alarms, len(gs) - len(over), len(correct), len(partial)),
    )


colours = st.none() | st.builds(colour_of, st.integers(1, 2), *[st.integers(0, 2)] * 4)


@given(st.lists(st.tuples(colours, colours, st.sampled_from([1, 2, 9, 10, 11, 89, 90])), max_size=20))
def test_counts_follow_their_definition(runs):
    assert counts(runs) == {level: by_definition(runs, level) for level in LEVELS}
