"""Names and colours for the labels of a label image."""

from collections.abc import Mapping, Sequence

from diva_platform.files import colours


def legend(counts: Sequence[int], classes: Mapping[int, str]) -> dict[int, dict[str, str]]:
    """The colour and meaning of each label that has pixels, except the background. `counts` are by label."""
    background = {label for label, name in classes.items() if colours.is_background(name)}
    if not background and not name_of(commonest := counts.index(max(counts)), classes):
        background = {commonest}
    return {
        label: {"colour": colours.of_label(label), "meaning": name_of(label, classes) or f"Label {label}"}
        for label, count in enumerate(counts)
        if count and label not in background
    }


def name_of(label: int, classes: Mapping[int, str]) -> str | None:
    """If every class is a single bit, a sum of them stands for those classes together."""
    if label in classes:
        return classes[label]
    parts = sorted(bit for bit in classes if bit & label)
    is_sum = all(bit.bit_count() == 1 for bit in classes) and sum(parts) == label
    return " + ".join(classes[bit] for bit in parts) if is_sum and parts else None
