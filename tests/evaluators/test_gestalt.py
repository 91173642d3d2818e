from difflib import SequenceMatcher

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_evaluators.herbarium_labels.gestalt import similarity

TEXT = st.text("ab c", max_size=30)


@settings(max_examples=500)
@given(TEXT, TEXT)
@pytest.mark.slow
def test_it_equals_difflib_without_junk(truth, prediction):
    assert similarity(truth, prediction) == SequenceMatcher(None, truth, prediction, autojunk=False).ratio()


def test_the_order_of_the_arguments_matters():
    assert (similarity("tide", "diet"), similarity("diet", "tide")) == (0.25, 0.5)


def test_the_longest_cells_may_match_in_a_thousand_pieces():
    assert similarity("a" * 2000, "ab" * 1000) == 0.5
