import threading

import pytest

from diva_platform.client.overlap import overlapped
from diva_platform.errors import Invalid


@pytest.mark.parametrize(("jobs", "window"), [(1, 1), (3, 3), (2, 10)])
def test_the_window_is_filled_and_never_exceeded(jobs, window):
    between, sizes, is_full = set(), [], threading.Event()

    def begin(item):
        between.add(item)
        sizes.append(len(between))
        if len(between) == window:
            is_full.set()

    def end(item, _):
        assert is_full.wait(10)
        between.remove(item)
        return item

    assert sorted(overlapped(range(30), begin, end, jobs=jobs, window=window)) == list(range(30))
    assert max(sizes) == window


def test_after_a_refusal_what_was_begun_is_ended():
    def begin(item):
        if item == 3:
            raise Invalid("No more.")

    ended = []
    with pytest.raises(Invalid, match="No more"):
        for item in overlapped(range(9), begin, lambda item, _: item, jobs=1, window=9):
            ended.append(item)
    assert ended == [0, 1, 2]
