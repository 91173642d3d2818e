"""What the words in a path say of its file: the split, and whether it is truth."""

import re
from functools import lru_cache

# Where the paths name no split. Like any other, it is hidden.
ONLY_SPLIT = "test"
_SPLIT_WORDS = {"train", "training", "practice", "val", "valid", "validation", "dev", "test", "testing", "eval"}
_SPLIT_WORDS |= {"evaluation", "public", "private", "hidden", "final", "trainval", "trainset", "testset"}
TRUTH_WORDS = {"gt", "truth", "groundtruth", "ground", "label", "mask", "annotation", "ann", "target", "seg"}
# Such files look like the truth, and must not be taken for it.
OUTPUT_WORDS = {"result", "prediction", "pred", "output", "submission", "readme", "license", "licence"}
_SYNONYMS = {"img": "image", "scan": "image", "picture": "image", "classe": "class", "ocr": "word"}


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text.replace("{item}", ""))]


def meanings(text: str) -> set[str]:
    singular = (word if word.endswith("ss") else word.removesuffix("s") for word in _words(text))
    return {_SYNONYMS.get(word, word) for word in singular}


@lru_cache(4096)
def split_of(folder: str) -> str:
    """A folder's own name if it says only that, as `Test_set` does; `img-CB55-privateTest` gives `private-test`."""
    for part in reversed(folder.split("/")):
        if named := [word for word in _words(part) if word in _SPLIT_WORDS]:
            # In `Train01`, the number is a class or a group.
            is_own = set(_words(part)) <= _SPLIT_WORDS | {"set", "data", "a", "b"} and not re.search(r"[a-z]\d", part)
            return part if is_own else "-".join(named)
    return ""


def same_split(first: str, second: str) -> bool:
    return _SPLIT_WORDS.intersection(_words(first)) == _SPLIT_WORDS.intersection(_words(second))
