"""The official tool's printed report, to the character."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from diva_evaluators.errors import BadFile
from diva_evaluators.hisdoc_baselines.scoring import PageScore, f_measure, mean
from diva_evaluators.rounding import half_up


@dataclass(frozen=True)
class Row:
    """A pair of files, with its score or with the files that failed to load."""

    truth: str
    prediction: str
    score: PageScore | None = None
    failures: Sequence[BadFile] = ()
    warnings: Sequence[str] = ()


def format_report(truth: str, prediction: str, rows: Sequence[Row], threshold: float, now: datetime) -> str:
    scores = [row.score for row in rows if row.score]
    precision = mean([score.precision for score in scores]) if scores else 0.0
    recall = mean([score.recall for score in scores]) if scores else 0.0
    precisions = [value for score in scores for value in score.line_precisions.tolist()]
    recalls = [value for score in scores for value in score.line_recalls.tolist()]
    failures = [f"   Error loading: {failure.path}" for row in rows for failure in row.failures]
    lines = [
        "---TranskribusBaseLineEvaluationScheme--- ",
        "",
        f"Evaluation performed on {now:%Y.%m.%d at %H:%M:%S} ",
        f"Evaluation performed for GT {truth}",
        f"Evaluation performed for HYPO {prediction}",
        f"Number of pages: {len(rows)}",
        "",
        "Loading protocol: ",
        *(failures or ["   Everything loaded without errors."]),
        "",
        f"{len(scores)} out of {len(rows)} GT-HYPO pairs loaded without errors and used for evaluation.",
        "",
        f"Number of groundtruth lines: {len(recalls)}",
        f"Number of hypothesis lines: {len(precisions)}",
        "",
        "Pagewise evaluation :",
        "#P value, #R value, #F_1 value, #TruthFileName, #HypoFileName",
        *(f"{_page_values(row.score)}, {row.truth}, {row.prediction}" for row in rows),
        "",
        "",
        "#######Final Evaluation#######",
        "",
        f"Avg (over pages) P value: {_total(precision)}",
        f"Avg (over pages) R value: {_total(recall)}",
        f"Resulting F_1 value: {_total(f_measure(precision, recall))}",
        "",
    ]
    if threshold > 0:
        for noun, letter, values in (("hypothesis", "P", precisions), ("groundtruth", "R", recalls)):
            true = sum(value >= threshold for value in values)
            for word, count in (("true", true), ("false", len(values) - true)):
                lines.append(
                    f"Number of {word} {noun} lines for avg {letter} value threshold of {threshold} is: {count}"
                )
        lines.append("")
    return "\n".join(lines) + "\n\n"


def _page_values(score: PageScore | None) -> str:
    if score is None:
        return "      X            X           X  "
    return ", ".join(half_up(value, 4).rjust(10) for value in (score.precision, score.recall, score.f_measure))


def _total(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".")
