"""Counts the errors between two normalized texts, and lists their difference."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Editops, Levenshtein

from diva_evaluators.text_recognition.graphemes import graphemes

# A true character and the one that was read. Either may be empty.
Confusions = Counter[tuple[str, str]]


class Counts(NamedTuple):
    """These add up over the items."""

    items: int
    wrong_items: int
    characters: int
    character_errors: int
    substitutions: int
    deletions: int
    insertions: int
    words: int
    word_errors: int
    bag_of_words_errors: int


def compare(truth: str, prediction: str) -> tuple[Counts, Confusions]:
    true, read = graphemes(truth), graphemes(prediction)
    confusions = Counter(
        ("" if edit.tag == "insert" else true[edit.src_pos], "" if edit.tag == "delete" else read[edit.dest_pos])
        for edit in _edits(true, read)
    )
    deletions = sum(count for (_, new), count in confusions.items() if not new)
    insertions = sum(count for (old, _), count in confusions.items() if not old)
    true_words, read_words = truth.split(), prediction.split()
    shared_words = (Counter(true_words) & Counter(read_words)).total()
    counts = Counts(
        items=1,
        wrong_items=int(truth != prediction),
        characters=len(true),
        character_errors=confusions.total(),
        substitutions=confusions.total() - deletions - insertions,
        deletions=deletions,
        insertions=insertions,
        words=len(true_words),
        word_errors=Levenshtein.distance(true_words, read_words, score_hint=0),
        bag_of_words_errors=max(len(true_words), len(read_words)) - shared_words,
    )
    # An empty answer confuses nothing, and would only put the commonest letters at the top.
    return counts, confusions if prediction else Counter()


def difference(truth: str, prediction: str) -> list[dict[str, str]]:
    """Equal and unequal parts by turns. No part ends within a grapheme cluster."""
    true, read = graphemes(truth), graphemes(prediction)
    parts = []
    for _, group in groupby(_edits(true, read).as_opcodes(), key=lambda step: step.tag == "equal"):
        steps = list(group)
        old, new = true[steps[0].src_start : steps[-1].src_end], read[steps[0].dest_start : steps[-1].dest_end]
        parts.append({"truth": "".join(old), "prediction": "".join(new)})
    return parts


def _edits(true: Sequence[str], read: Sequence[str]) -> Editops:
    # With a hint, the time grows with the number of errors instead of with the second text's length.
    return Levenshtein.editops(true, read, score_hint=0)
