"""The Gestalt (Ratcliff/Obershelp) similarity of two strings."""


def similarity(truth: str, prediction: str) -> float:
    """Equals the ratio of difflib's SequenceMatcher with `autojunk` off, which takes minutes on repetitive cells."""
    if truth == prediction:
        return 1.0
    matched = 0
    pending = [(truth, prediction, len(truth))]
    while pending:
        first, second, at_most = pending.pop()
        start, length = _longest_common(first, second, min(at_most, len(second)))
        if length:
            other = second.index(first[start : start + length])
            matched += length
            # An equally long match on the left would have been taken first.
            pending.append((first[:start], second[:other], length - 1))
            pending.append((first[start + length :], second[other + length :], length))
    return 2 * matched / (len(truth) + len(prediction))


def _longest_common(first: str, second: str, at_most: int) -> tuple[int, int]:
    """The start in `first` and the length of the earliest longest common substring."""
    best_start = length = start = 0
    while length < at_most and start + length < len(first):
        if first[start : start + length + 1] in second:
            best_start, length = start, length + 1
        else:
            start += 1
    return best_start, length
