"""Finding methods and evaluators by words."""

import re
import unicodedata
from collections import defaultdict

import sqlalchemy as sa

from diva_platform.catalog import tasks
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Method, MethodVersion, TaskVersion

MAX_WORDS = 20
# Only what every viewer of a method sees is searched, or the search would reveal images and commands.
_SEARCHED = ("kind", "description", "licence", "citation")
# What is left must be long enough to mean something. The shortest such stem is taken.
_ENDING = re.compile(r"(?<=\w{4})(ications?|ations?|ions?|ings?|i?ers?|ors?|i?ed|i?es|is|[esy])$")
_SPELLINGS = {"colour": "color", "neighbour": "neighbor", "gray": "grey", "iz": "is", "yz": "ys", "ø": "o", "ł": "l"}


def matching(session: Session, methods: sa.Select[Method], words: str) -> sa.Select[Method]:
    """Narrows a query to the methods that hold every word, whatever its case, accents and ending.

    The words are compared here, since SQLite ignores the case of ASCII letters only, and neither database ignores
    accents.
    """
    stems = [_ENDING.sub("", word) for word in re.findall(r'[^\s/,"-]+', _folded(words))[:MAX_WORDS]]
    if not stems:
        return methods
    found = [key for key, text in _texts(session, methods).items() if all(stem in text for stem in stems)]
    # Written out in the statement, they may be more than the database allows as parameters.
    return methods.where(Method.id.in_(sa.bindparam(None, found, expanding=True, literal_execute=True)))


def _folded(text: str) -> str:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    for spelling, usual in _SPELLINGS.items():
        text = text.replace(spelling, usual)
    return text


def _texts(session: Session, methods: sa.Select[Method]) -> dict[int, str]:
    """By a method's id: its names, what its versions say of it, and what its tasks say."""
    of_task, of_evaluator = {}, defaultdict[str, str](str)
    for document in session.scalars(tasks.newest_of_each().with_only_columns(TaskVersion.document)):
        of_task[document["name"]] = text = f"{document['name']} {document.get('description', '')} "
        of_evaluator[document["evaluator"]] += text
    fields = [MethodVersion.document[key].as_string() for key in _SEARCHED]
    # As text, a list would come with its letters escaped.
    authors, task = MethodVersion.document["authors"], MethodVersion.document["task"].as_string()
    versions = (
        sa.select(Method.id, Method.is_evaluator, Method.name, authors, task, Account.name, *fields)
        .join(Account, Method.owner_id == Account.id)
        .join(Method.versions)
        .where(Method.id.in_(methods.with_only_columns(Method.id).order_by(None).correlate(None)))
    )
    parts = defaultdict[int, set[str | None]](set)
    for key, is_evaluator, name, names, task_name, *rest in session.execute(versions):
        of_tasks = of_evaluator[name] if is_evaluator else of_task.get(task_name)
        parts[key].update((name, task_name, of_tasks, *(names or ()), *rest))
    return {key: _folded(" ".join(filter(None, texts))) for key, texts in parts.items()}
