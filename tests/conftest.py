from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.fixtures")
pytest_plugins = [f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).with_name("fixtures").glob("*.py"))]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# In a parallel run these start first, so that none of them is still going when the other workers have run out of files.
_LONGEST = (
    *("test_demo", "test_leaks", "test_real_pages", "test_many_machines", "test_faults", "test_fuzzing"),
    *("test_invariants", "test_sharing"),
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in _LONGEST)
