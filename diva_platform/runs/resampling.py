"""The bootstrap resamples. They depend only on the number of items, so all entries get the same."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
SEED = 2017


def resamples(item_count: int) -> Iterator[NDArray[np.int64]]:
    # NumPy promises that this older generator gives the same numbers in every version.
    generator = np.random.RandomState(SEED)
    for _ in range(RESAMPLES):
        yield generator.randint(item_count, size=item_count, dtype=np.int64)
