"""YAML as plain data with line numbers.

Every scalar stays text, and the schemas give it its type. So `no` is never false, nor `1.10` the number 1.1.
"""

import re
from dataclasses import dataclass, field

import yaml

from diva_platform.errors import Invalid, TooLarge

MAX_BYTES = 2**20
MAX_DEPTH = 20
# Values are counted after aliases are expanded.
MAX_VALUES = 200_000
_HINTS = {
    "\t": " Indent with spaces, not tabs.",
    "\N{NO-BREAK SPACE}": " It holds a no-break space, as text copied from a web page does. Type a plain one.",
    r": \{\w+\}": " Put quotes around a value that starts with '{'.",
    "```": " Remove the lines of backticks.",
}
KeyPath = tuple[str | int, ...]


@dataclass
class Document:
    value: object = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def line_of(self, path: KeyPath) -> int:
        """Returns the line of the value at `path`. If the value is absent, returns the line of its nearest parent."""
        return self.lines[path] if path in self.lines else self.line_of(path[:-1])


def read(text: str | bytes, filename: str) -> list[Document]:
    if len(text) > MAX_BYTES:
        raise TooLarge(f"{filename}: a manifest may have {MAX_BYTES} bytes at most.")
    try:
        documents = [_document(node) for node in yaml.compose_all(text, Loader=yaml.SafeLoader)]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        # The mistake is often on the line before the one where the parser gives up.
        near = mark.buffer.splitlines()[max(0, line - 2) : line] if mark and mark.buffer else []
        hint = next((text for mistake, text in _HINTS.items() if any(re.search(mistake, one) for one in near)), "")
        raise Invalid(f"{filename}, line {line}: this is not valid YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise Invalid(f"{filename}: this is not text. Save it as UTF-8. ({' '.join(str(error).split())})") from None
    except RecursionError:
        raise Invalid(f"{filename}: it is nested more than {MAX_DEPTH} deep.") from None
    return [document for document in documents if document.value is not None]


def _document(root: yaml.Node) -> Document:
    document = Document(lines={(): root.start_mark.line + 1})
    budget = iter(range(MAX_VALUES))

    def refuse(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)

    def plain(node: yaml.Node, path: KeyPath, depth: int) -> object:
        if depth > MAX_DEPTH or next(budget, None) is None:
            raise refuse(node, f"it is nested more than {MAX_DEPTH} deep, or has more than {MAX_VALUES} values")
        document.lines.setdefault(path, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, (*path, index), depth + 1) for index, item in enumerate(node.value)]
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise refuse(key, "a key must be plain text; put quotes around a value that starts with '{'")
            if key.value in own:
                raise refuse(key, f"the key {key.value!r} appears twice")
            document.lines[(*path, key.value)] = key.start_mark.line + 1
            inner = plain(value, (*path, key.value), depth + 1)
            if key.tag.endswith(":merge") and isinstance(inner, dict):
                merged |= inner
            else:
                own[key.value] = inner
        return merged | own

    document.value = plain(root, (), 0)
    return document
