"""The recorded releases. Each has a folder here that is named after its commit.

A text file in it lists subjects. Below each stand its facts, indented and separated by semicolons.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent for path in FOLDER.glob("*/surface.txt"))
_HEADING = "# Recorded by `python -m tests.releases.record`. Never edit it: if a test fails, the code is wrong."
_INDENT, _SEPARATOR, _WIDTH = "    ", "; ", 120


def read(path):
    subjects = {}
    for line in path.read_text().splitlines()[1:]:
        if not line.startswith(_INDENT):
            facts = subjects[line] = []
        else:
            facts += line.strip().split(_SEPARATOR)
    return subjects


def write(path, subjects):
    lines = [_HEADING]
    for subject, facts in sorted(subjects.items()):
        lines.append(subject)
        for fact in sorted(facts):
            if lines[-1].startswith(_INDENT) and len(lines[-1] + _SEPARATOR + fact) <= _WIDTH:
                lines[-1] += _SEPARATOR + fact
            else:
                lines.append(_INDENT + fact)
    path.write_text("\n".join(lines) + "\n")
