"""Outputs that a team made itself: unpacked, paired with the items, and stored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import cast

import sqlalchemy as sa
from marshmallow.fields import Boolean

from diva_evaluators import side_files
from diva_platform import datasets
from diva_platform.catalog import turns
from diva_platform.competitions import trials
from diva_platform.competitions.ways.base import NAME, Entry
from diva_platform.datasets import whole_tables
from diva_platform.errors import Invalid
from diva_platform.files import formats, results
from diva_platform.manifests.model import PortType, TaskManifest, Way
from diva_platform.runs import item_lists
from diva_platform.store.database import Session
from diva_platform.store.models import Files, Item, Json, ResultsIndex, Split, Submission, Visibility

_MAX_LISTED = 20_000
# A refusal uses no quota, and its counts tell how many guesses at the hidden items' names are right.
MAX_COUNTED_REFUSALS = 10
# How each kind of problem is counted, for one and for several.
_COUNTED = {
    "missing": ("1 item has no result.", "{} items have no result."),
    "unknown": ("1 file or row matches no item.", "{} files or rows match no item."),
    "malformed": ("1 problem was found in what the files hold.", "{} problems were found in what the files hold."),
}


class ResultsEntry(Entry):
    way, key = Way.RESULTS, "results"
    file_description = "A result file, or a ZIP of them. It may be repeated."
    fields = NAME | {
        "allow_missing": Boolean(metadata={"description": "For results: a missing item counts as the worst."})
    }
    runs_method, needs_inputs, open_to_organizers = False, False, True

    @classmethod
    def warning(cls, split: Split) -> str | None:
        warning = f"takes results, but hands out no inputs. List {split.name} under the dataset's `inputs_public`."
        return warning if split.visibility is Visibility.HIDDEN else None

    def check(self, session: Session) -> None:
        self.task = self.leaderboard.task.manifest
        require_file_outputs(self.task)
        visible = self.request.policy.downloadable_files(session, self.actor, self.leaderboard.split)
        self.checked_inputs = trials.checked_inputs(self.leaderboard, visible)
        self.sees_inputs = visible is None or bool(visible)
        # An organizer's file may be named after a hidden item.
        is_own = len(self.request.files["results"]) == 1 and not self.is_on_behalf
        file_name = formats.safe_name(self.upload.name, "results") if is_own else "results"
        self.name = self.body.get("name") or PurePosixPath(file_name).stem

    def store_files(self) -> None:
        blobs, shown = self.store.blobs, self.checked_inputs
        with turns.UNPACKING.take(self.owner.id):
            with self.store.read() as session:
                query = datasets.items_of(self.leaderboard.split).with_only_columns(Item.name, Item.group)
                items: results.Items = dict(session.execute(query).all())
                with_files = session.execute(query.with_only_columns(Item.name, Item.files)) if shown else ()
                given = {item: {name: files[name] for name in shown if name in files} for item, files in with_files}
            outputs, found = self._store_outputs(items)
            self.problems = found.problems()
            check_list = trials.check_list(self.leaderboard, outputs, given)
            self.check_list = check_list and item_lists.put(blobs, check_list)
            self.index = None if self.problems else self._store_index(outputs, items, found)
            self.stored_bytes = size_of(outputs)

    def record(self, session: Session, submission: Submission) -> None:
        submission.results = self.index
        if self.problems:
            # The evaluator's findings are added to these, so that the team hears of everything at once.
            submission.error, submission.uses_quota = refusal(self.problems), False
        if self.check_list:
            submission.trial_run = trials.start_check(session, submission, self.check_list)

    def _store_outputs(self, items: results.Items) -> tuple[dict[str, Files], results.Results]:
        task, allow_missing = self.task, self.body.get("allow_missing") or self.task.allow_missing
        with self.store.scratch_folder() as scratch:
            files, budget, suffixes = {}, results.zip_budget(task, items), results.suffixes_of(task)
            for number, sent in enumerate(self.request.files["results"]):
                target = scratch / f"upload-{number}"
                for name, path in results.unpack(sent.path, sent.name, target, budget, suffixes).items():
                    if name in files:
                        raise Invalid(f"Two result files are named {name}.")
                    files[name] = path
            # A split that hands out only its inputs names its items, but not their groups.
            hides_groups = self.leaderboard.split.visibility is Visibility.INPUTS_PUBLIC
            folder = PurePosixPath(self.upload.name).stem
            facts = whole_tables.facts(self.store, self.leaderboard.split, task, sees_inputs=self.sees_inputs)
            found = results.read_results(
                files, task, items, scratch, folder=folder, hides_groups=hides_groups, facts=facts
            )
            # Even where they are allowed, missing items are listed beside other problems, which often explain them.
            if allow_missing and found.outputs and not (found.unknown or found.malformed):
                found.missing.clear()
            required = {name for name, port in task.outputs.items() if not port.optional}
            whole = {item: paths for item, paths in found.outputs.items() if required <= paths.keys()}
            named = [(str(task.outputs[port].file), path) for paths in whole.values() for port, path in paths.items()]
            self.check_storage(sum(path.stat().st_size for _, path in named))
            stored = iter(self.store.blobs.put_files(named))
        return {item: {port: next(stored) for port in paths} for item, paths in whole.items()}, found

    def _store_index(self, outputs: dict[str, Files], items: results.Items, found: results.Results) -> ResultsIndex:
        index = cast(ResultsIndex, self.store.blobs.put_index("results.json", outputs))
        if warnings := self._warnings(found):
            index["warnings"] = warnings
        if groups := found.groups:
            unfinished = {group for item, group in items.items() if item not in outputs}
            index["groups"], index["whole"] = groups, unfinished.isdisjoint(groups)
        return index

    def _warnings(self, found: results.Results) -> list[str]:
        strays = found.strays
        if self.leaderboard.split.visibility is Visibility.HIDDEN:
            # That log_p17.txt was skipped would tell that no item is called p17.
            strays = [name for name in strays if _is_usual_side_file(name)]
        skipped = side_files.warning(strays) if strays else "Files that are no results are skipped."
        said = [skipped] * bool(found.strays) + found.warnings[: trials.MAX_WARNINGS]
        return [text[: trials.MAX_WARNING_LENGTH] for text in said]


def _is_usual_side_file(name: str) -> bool:
    return (stem := PurePosixPath(name).stem).isalpha() and side_files.is_side_name(stem)


def size_of(outputs: Mapping[str, Files]) -> int:
    return sum(file["size"] for files in outputs.values() for file in files.values())


def require_file_outputs(task: TaskManifest) -> None:
    if any(port.type is PortType.FOLDER for port in task.outputs.values()):
        raise Invalid(f"An output of the task {task.name} is a folder, which only a method on the server can give.")


def refusal(problems: Sequence[str]) -> Json:
    """Its message names no item, because the items may be hidden."""
    message = "The results were refused, and no quota was used. Mend them and send them again."
    return Invalid(message, problems[:_MAX_LISTED]).as_json()


def counted(session: Session, submission: Submission, problems: Sequence[str]) -> list[str]:
    """Sentences that stand for the details of a `refusal`. They tell no name, and no size of a group."""
    if problems and _free_uploads(session, submission) > MAX_COUNTED_REFUSALS:
        return [
            f"After {MAX_COUNTED_REFUSALS} uploads that used no quota, the problems are no longer counted, because "
            "counts can reveal hidden items' names. Ask an organizer, who sees the whole list."
        ]
    counts = Counter(problem.partition(":")[0] for problem in problems)
    said = {kind: words[counts[kind] > 1].format(counts[kind]) for kind, words in _COUNTED.items() if counts[kind]}
    if "missing" in said and submission.leaderboard.task.manifest.rank.is_per_group:
        # Only the items of the groups that were begun are missing, so their number would measure those groups.
        said["missing"] = "Some items have no result."
    return [*said.values(), *(["Counting stopped there."] if len(problems) >= _MAX_LISTED else [])]


def _free_uploads(session: Session, submission: Submission) -> int:
    """All of its team's on its leaderboard, later ones too: uploads need not end in the order in which they began."""
    query = sa.select(sa.func.count(Submission.id)).where(Submission.way == Way.RESULTS, ~Submission.uses_quota)
    own = query.filter_by(leaderboard_id=submission.leaderboard_id, account_id=submission.account_id)
    return session.execute(own).scalar_one()
