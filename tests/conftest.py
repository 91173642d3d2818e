import gc
from pathlib import Path

import pytest
from hypothesis import settings

from diva_evaluators import short_runs

pytest.register_assert_rewrite("tests.fixtures")
pytest_plugins = [f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).with_name("fixtures").glob("*.py"))]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=10)

# In a parallel run these start first, so that none of them is still going when the other workers have run out of files.
_LONGEST = ("test_leaks", "test_journeys", "test_controls", "test_fuzzing", "test_accessibility")


def pytest_configure(config):
    short_runs.collect_garbage_rarely()
    settings.load_profile("quick" if config.getoption("quick") else "seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported here lives to the end, so the garbage collector is spared going through it again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in _LONGEST)
