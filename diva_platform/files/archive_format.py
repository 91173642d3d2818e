"""What the writer and the reader of a competition's archive agree on. See docs/archive.md."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields

FORMAT = 1
INDEX = "archive.json"
CHECKSUMS = "SHA256SUMS"
# In the folder of a split or an entry.
ITEMS = "items.jsonl"
SPLIT = "split.json"


@dataclass(frozen=True)
class ArchiveOptions:
    """What an archive holds beyond what is public. The form, the API, the command and the README use these words."""

    members: bool = field(
        default=False,
        metadata={
            "label": "Teams' members and affiliations",
            "gives_away": "the names and institutes that the teams have entered, which the site shows to no outsider.",
        },
    )
    predictions: bool = field(
        default=False,
        metadata={
            "label": "Predictions on public items",
            "gives_away": "each entry's outputs on a public split that has no terms, which the site shows only to its "
            "team. Scores can be recomputed only from predictions.",
        },
    )
    unreleased: bool = field(
        default=False,
        metadata={
            "label": "Unreleased phases",
            "gives_away": "results that the teams have not seen yet, and the scores by group and class, the times and "
            "the memory of a phase that is still open.",
        },
    )
    hidden_items: bool = field(
        default=False,
        metadata={
            "label": "Hidden items' scores and predictions",
            "gives_away": "the names and groups of hidden items, the dataset's file patterns, and every entry's score "
            "and prediction for each item of any split, also behind a dataset's terms. A good prediction is "
            "nearly the truth, so the split is no longer a fair test.",
        },
    )
    truth: bool = field(
        default=False,
        metadata={
            "label": "The hidden truth",
            "gives_away": "the names and groups of hidden items, and every file that the evaluator reads from the "
            "dataset, which can include the pages. Readers get them without accepting the dataset's terms.",
        },
    )
    private_digests: bool = field(
        default=False,
        metadata={
            "label": "Private methods' digests",
            "gives_away": "the image digests of private and closed-source methods, and of your own closed-source "
            "evaluators. Whoever finds such an image can tell that it is the one that ran.",
        },
    )


# Each option's `label`, and what it `gives_away`.
OPTIONS: dict[str, Mapping[str, str]] = {option.name: option.metadata for option in fields(ArchiveOptions)}


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def truth_hashes(items: Iterable[tuple[str, Mapping[str, str]]]) -> dict[str, str]:
    """Takes each item's name and its files' hashes, and returns one hash over the whole split for each file's name.

    The hash of a single file would give away a truth that can be guessed, such as a class.
    """
    digests: dict[str, hashlib._Hash] = defaultdict(hashlib.sha256)
    for item, files in items:
        for name, sha256 in files.items():
            digests[name].update(f"{sha256} {json.dumps(item)}\n".encode())
    return {name: digest.hexdigest() for name, digest in digests.items()}
