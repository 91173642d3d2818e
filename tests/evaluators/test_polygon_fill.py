import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_evaluators import polygon_fill


def contains(polygon, x, y):
    crossings = 0
    for start, end in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        (xa, ya), (xb, yb) = sorted([start, end], key=lambda point: point[1])
        crossings += ya <= y < yb and x < xa + math.ceil((y - ya) / (yb - ya) * (xb - xa))
    return crossings % 2 == 1


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.integers(-4, 16), st.integers(-4, 13)), max_size=9))
@pytest.mark.slow
def test_the_fill_is_the_even_odd_rule_at_each_pixel(polygon):
    page = np.zeros((9, 12), bool)
    box, inside = polygon_fill.mask(np.array(polygon, np.int64).reshape(-1, 2), 12, 9)
    page[box] = inside
    assert page.tolist() == [[contains(polygon, x, y) for x in range(12)] for y in range(9)]


def test_a_rectangle_owns_its_left_and_top_edges():
    box, inside = polygon_fill.mask(np.array([(2, 1), (7, 1), (7, 5), (2, 5)]), 10, 10)
    assert box == (slice(1, 5), slice(2, 7))
    assert inside.all()
