from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.competitions import finals, groups, item_reports, item_results, offers, statuses, trials, ways
from diva_platform.files import results
from diva_platform.manifests.model import Way
from diva_platform.schemas import submissions as schemas
from diva_platform.schemas.uploads import ResumableUploadSchema
from diva_platform.serializers import methods, runs
from diva_platform.serializers.failures import describe_warning
from diva_platform.serializers.links import link
from diva_platform.store.blobs import DamagedFile
from diva_platform.store.database import Session
from diva_platform.store.models import (
    ItemResult,
    Json,
    ResumableUpload,
    Run,
    RunStatus,
    Score,
    Scoring,
    ScoringStatus,
    Submission,
    SubmissionStatus,
)

_WITHHELD_WARNINGS = "The evaluator has warnings. They may quote data that you cannot see, so ask an organizer."


def submission(session: Session, viewer: Viewer, shown: Submission, *, with_report: bool = True) -> Json:
    """For a viewer who may see the submission. The report is that of the check of its result files."""
    leaderboard, current = shown.leaderboard, shown.current_scoring
    result = schemas.SubmissionSchema.of(
        shown,
        url=link("competitions", leaderboard.phase.competition.name, "submissions", shown.id),
        description=shown.description if policy.sees_description(viewer, shown) else "",
        final=shown.final and shown.status in statuses.IN_THE_RUNNING,
        score=scoring(session, viewer, current) if current and policy.sees_scores(viewer, leaderboard) else None,
        **_inside(viewer, shown),
    )
    if policy.acts_for_entrant(viewer, shown):
        trial = shown.trial_run
        result |= _error(session, viewer, shown) | _counts(session, viewer, shown)
        result["actions"] = {
            action: {"allowed": refusal is None, "reason": refusal and refusal.message}
            for action, refusal in offers.refusals_to_amend(session, viewer, shown).items()
        }
        is_seen = trial and policy.sees_run(session, viewer, trial)
        result["trial"] = runs.run(session, viewer, trial, with_report=with_report) if trial and is_seen else None
        if with_report:
            result["warnings"] = warnings(session, viewer, shown)
        if shown.way == Way.RESULTS and shown.status is SubmissionStatus.REJECTED:
            result["takes"] = results.expected(leaderboard.task.manifest)
        result["delay"] = delay(shown)
        if (entered := groups.entered(shown.results, leaderboard.task.manifest)) and policy.sees_entered_groups(
            viewer, shown
        ):
            result["groups"] = sorted(filter(None, entered))
        result["queue_position"] = _queue_position(session, shown)
        result["notes"] = [
            schemas.NoteSchema.of(note, log_url=f"{result['url']}/notes/{number}/log" if note.log else None)
            for number, note in enumerate(shown.notes, 1)
        ]
        if shown.file and policy.sees_entry_file(viewer, shown.file):
            result["file"] = schemas.EntryFileSchema.of(shown.file)
    return result


def warnings(session: Session, viewer: Viewer, shown: Submission) -> list[str]:
    """For a viewer who may see the submission. The score's may quote the truth, so they are shown as its items are."""
    found = _entry_warnings(session, viewer, shown) if policy.acts_for_entrant(viewer, shown) else []
    if (current := shown.current_scoring) and policy.sees_items(viewer, current):
        with suppress(DamagedFile):
            found += [describe_warning(one) for summary in summaries(session, current) for one in summary["warnings"]]
    return list(dict.fromkeys(found))


def _entry_warnings(session: Session, viewer: Viewer, shown: Submission) -> list[str]:
    """For a viewer who acts for its team: those of the upload, and the evaluator's on the files or on the trial."""
    if index := shown.results:
        # The check of result files has no truth, but names items.
        found, said = index.get("warnings", []), index.get("check_warnings", [])
        is_seen = policy.sees_error_details(viewer, shown)
    elif check := shown.trial_evaluation:
        found, said, is_seen = [], trials.warnings(session.store.blobs, check), policy.sees_run(session, viewer, check)
    else:
        return []
    return [*found, *(said if is_seen or not said else [_WITHHELD_WARNINGS])]


def for_a_list(query: sa.Select[Submission]) -> sa.Select[Submission]:
    """Loads what `submission` reads for all the rows at once."""
    scores = selectinload(Submission.scorings).selectinload(Scoring.scores)
    return query.options(scores, selectinload(Submission.notes), selectinload(Submission.file))


def upload(shown: ResumableUpload) -> Json:
    competition = ("competitions", shown.leaderboard.phase.competition.name)
    submission_url = link(*competition, "submissions", shown.submission_id) if shown.submission_id else None
    return ResumableUploadSchema.of(shown, url=link(*competition, "uploads", shown.id), submission_url=submission_url)


def delay(shown: Submission) -> Json | None:
    return runs.delay(shown.registration) if shown.status is SubmissionStatus.PREPARING else None


def scoring(session: Session, viewer: Viewer, shown: Scoring) -> Json:
    """For a viewer who may see its leaderboard's scores. Where groups are ranked apart, `rankings` has each."""
    breakdown = policy.sees_breakdown(viewer, shown.submission.leaderboard, shown)
    rankings = [figures(score, breakdown=breakdown) for score in shown.scores]
    return schemas.ScoringSchema.of(
        shown,
        **(rankings[0] if len(rankings) == 1 else {"score": None}),
        rankings=rankings,
        **costs(shown, breakdown=breakdown),
        provenance=_provenance(session, viewer, shown),
    )


def figures(score: Score, *, breakdown: bool) -> Json:
    return schemas.FiguresSchema.of(score, **{"groups": score.groups, "classes": score.classes} if breakdown else {})


def costs(shown: Scoring, *, breakdown: bool) -> Json:
    spent = {"seconds": shown.seconds, "peak_memory_bytes": shown.peak_memory_bytes} if breakdown else {}
    return {"failures": shown.failures, **spent}


def reports(session: Session, shown: Scoring) -> list[Json]:
    """For a viewer who may see the items."""
    return [session.store.blobs.read_json(score.report) for score in shown.scores if score.report]


def summaries(session: Session, shown: Scoring) -> list[Json]:
    """Returns the score reports without their items."""
    return [session.store.blobs.read_json(score.summary) for score in shown.scores if score.summary]


def items(session: Session, viewer: Viewer, shown: Scoring, results: list[ItemResult]) -> list[Json]:
    """For a viewer who may see the items."""
    with_outputs, blobs = policy.sees_outputs(session, viewer, shown), session.store.blobs
    competition = shown.submission.leaderboard.phase.competition.name
    address = ("competitions", competition, "submissions", shown.submission_id, "items")

    def item(result: ItemResult) -> Json:
        own = item_reports.of_result(result)
        given = {key: own.get(key, {}) for key in ("metrics", "details")}
        if with_outputs:
            given["run_url"] = link("runs", result.run_id) if result.run_id else None
            given["outputs"] = runs.stored_files(blobs, result.outputs, *address, result.item.name, "outputs")
        return schemas.ItemResultSchema.of(result, error=result.error_code or own.get("error"), **given)

    return [item(result) for result in results]


def _inside(viewer: Viewer, shown: Submission) -> Json:
    version = shown.version
    return methods.described_inside(version) if version and policy.sees_entered_method(viewer, shown) else {}


def _provenance(session: Session, viewer: Viewer, shown: Scoring) -> Json:
    version, evaluator, task = shown.submission.version, shown.evaluator, shown.task.manifest

    used = {"runner": shown.method_backend or version.runner, **_inside(viewer, shown.submission)} if version else {}
    return schemas.ScoreProvenanceSchema.of(
        shown,
        method=schemas.UsedMethodSchema.of(version, **used) if version else None,
        limits=task.limits if version else None,
        evaluator=schemas.UsedEvaluatorSchema.of(
            evaluator,
            options=task.options,
            runner=shown.evaluator_backend or evaluator.runner,
            **methods.inside(viewer, evaluator),
        ),
        # Whoever can guess the outputs could confirm the guess with their hash.
        outputs_sha256=shown.outputs_sha256 if policy.sees_outputs(session, viewer, shown) else None,
    )


def _counts(session: Session, viewer: Viewer, shown: Submission) -> Json:
    # A list holds many entries of one team, and they are all judged at once.
    key = ("counts", viewer.id, shown.leaderboard_id, shown.account_id)
    if key not in session.info:
        rivals, task = finals.rivals(session, shown), shown.leaderboard.task.manifest
        # Which entry takes the place of which would tell whether their items share a group.
        tells = any(groups.entered(one.results, task) and not policy.sees_entered_groups(viewer, one) for one in rivals)
        session.info[key] = None if tells else finals.counting(session, shown.leaderboard, rivals)
    if session.info[key] is None:
        return {}
    if not (own := session.info[key].get(shown.id)):
        return {"counts": None}
    return {"counts": own.counts} | ({"not_counted_in": own.not_counted_in} if own.not_counted_in else {})


def _error(session: Session, viewer: Viewer, shown: Submission) -> Json:
    if not shown.error:
        return {"error": None}
    if not policy.sees_trial_error(session, viewer, shown):
        dataset = shown.leaderboard.split.dataset.name
        message = (
            "The trial on a public item failed, and no quota was used. The cause and the log may quote that item, so "
            f"they need access to its dataset. Run 'diva download {dataset} --accept-terms'."
        )
        return {"error": {"code": shown.error["code"], "message": message}, "terms_url": link("datasets", dataset)}
    if policy.sees_error_details(viewer, shown):
        return {"error": shown.error}
    counted = ways.results.counted(session, shown, shown.error.get("details", ()))
    return {"error": {"code": shown.error["code"], "message": " ".join([shown.error["message"], *counted])}}


def _queue_position(session: Session, shown: Submission) -> int | None:
    """Returns None once its first run starts. It counts submissions: a count of runs would time each hidden item."""
    if not shown.scorings or shown.scorings[-1].verification or shown.scorings[-1].status is not ScoringStatus.RUNNING:
        return None
    first = session.scalar(item_results.of_scoring(shown.scorings[-1]).with_only_columns(ItemResult.run_id).limit(1))
    if session.scalar(sa.select(Run.status).where(Run.id == first)) is not RunStatus.QUEUED:
        return None
    ahead = sa.select(sa.func.count()).where(
        Scoring.status == ScoringStatus.RUNNING, Scoring.id < shown.scorings[-1].id
    )
    return session.execute(ahead).scalar_one() + 1
