"""The evaluator `text-recognition`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from diva_evaluators.file_sets import FileSet
from diva_evaluators.items import build_items
from diva_evaluators.measure import PAGE, PAGE_INPUT, PREDICTION, TRUTH, Files, Input, Measure, Resampler
from diva_evaluators.options import Option
from diva_evaluators.report import Details, Metrics
from diva_evaluators.scoring import Item, failed_if_malformed
from diva_evaluators.text_recognition.comparison import Confusions, Counts, compare, difference
from diva_evaluators.text_recognition.files import Transcription, check_length, read_transcription
from diva_evaluators.text_recognition.normalizing import Normalizer
from diva_evaluators.text_recognition.tables import TABLE_SUFFIXES, cut_tables

MAX_CONFUSIONS = 30
_SUFFIXES = (".txt", ".xml", *TABLE_SUFFIXES)
# Each rate's numerator and denominator.
_RATES = {
    "cer": ("character_errors", "characters"),
    "wer": ("word_errors", "words"),
    "bag_of_words_error_rate": ("bag_of_words_errors", "words"),
    "item_error_rate": ("wrong_items", "items"),
}
_COUNTS = ("characters", "words", "character_errors", "word_errors", "substitutions", "deletions", "insertions")


@dataclass(frozen=True)
class Reading:
    counts: Counts
    confusions: Confusions
    warnings: Sequence[str]
    # True if one text has blank lines and the other has none.
    differs_in_blank_lines: bool


class TextRecognition(Measure[Reading]):
    description = (
        "Scores transcribed pages or lines by their character and word error rates, as dinglehopper and jiwer count "
        "them. Either side is plain text, PAGE XML or ALTO."
    )
    inputs: ClassVar = {
        TRUTH: Input(_SUFFIXES, "The true text: plain text, PAGE XML, ALTO, or a table of names and texts."),
        PREDICTION: Input(_SUFFIXES, "The text as it was read, in any of the same forms."),
        PAGE: replace(PAGE_INPUT, description="The page or line, to show beside the texts."),
    }
    ranking_metric = "cer"
    headings: ClassVar = {"difference": "The two texts, as they were compared", "confusions": "Commonest confusions"}
    ignore_case = Option("boolean", False, "Whether upper and lower case count as the same.")
    ignore_punctuation = Option("boolean", False, "Whether punctuation is left out of both texts.")
    ignore_spacing = Option("boolean", False, "Whether any run of spaces and line breaks counts as one space.")
    equivalents = Option[str | None](
        "text",
        None,
        "Characters that count as the same: rules such as 'æ = ae', one to a line or with ; between.",
    )

    def __init__(self, **values: object) -> None:
        super().__init__(**values)
        self.normalize = Normalizer(
            self.equivalents or "",
            ignore_case=self.ignore_case,
            ignore_punctuation=self.ignore_punctuation,
            ignore_spacing=self.ignore_spacing,
        )

    def score(self, files: Files) -> Reading:
        truth, prediction = self._read(files[TRUTH]), self._read(files.get(PREDICTION))
        warnings = [f"In the truth: {warning}" for warning in truth.warnings]
        warnings += [f"In the prediction: {warning}" for warning in prediction.warnings]
        if prediction.text and not truth.text:
            warnings.append("The truth has no text, so all of the prediction counts as errors.")
        elif len(prediction.text) > 3 * len(truth.text) + 100:
            warnings.append("The prediction is over three times as long as the truth. Does it hold more than the text?")
        blanks = {"" in one.text.split("\n") for one in (truth, prediction) if one.text}
        return Reading(*compare(truth.text, prediction.text), warnings, len(blanks) > 1)

    def worst(self, files: Files) -> Reading:
        """Error rates have no upper bound, so a failure counts as an empty answer."""
        return self.score({TRUTH: files[TRUTH]})

    def check(self, prediction: Path) -> Sequence[str]:
        return self._read(prediction).warnings

    def aggregate(self, scores: Sequence[Reading]) -> Metrics:
        sums = dict(zip(Counts._fields, map(sum, zip(*(one.counts for one in scores), strict=True)), strict=False))
        rates = {name: _rate(sums.get(errors, 0), sums.get(total, 0)) for name, (errors, total) in _RATES.items()}
        return {**rates, **{name: sums.get(name, 0) for name in _COUNTS}}

    def item_warnings(self, score: Reading) -> Sequence[str]:
        return score.warnings

    def warnings(self, scores: Sequence[Reading]) -> Sequence[str]:
        count = sum(score.differs_in_blank_lines for score in scores)
        told = f"In {count} of {len(scores)} items, only one of the texts has blank lines. Each counts as an error"
        return [f"{told}, unless the option ignore_spacing is on."] if count else []

    def details(self, scores: Sequence[Reading]) -> Details:
        confusions: Confusions = Counter()
        for score in scores:
            confusions.update(score.confusions)
        commonest = sorted(confusions.items(), key=lambda entry: (-entry[1], entry[0]))[:MAX_CONFUSIONS]
        return {"confusions": [{"truth": old, "prediction": new, "count": count} for (old, new), count in commonest]}

    def drawn_details(self, files: Files) -> Details:
        return {"difference": difference(self._read(files[TRUTH]).text, self._read(files.get(PREDICTION)).text)}

    def resampler(self, scores: Sequence[Reading], metric: str) -> Resampler:
        import numpy as np

        if metric not in _RATES:
            return super().resampler(scores, metric)
        errors, totals = (np.array([getattr(one.counts, name) for one in scores]) for name in _RATES[metric])
        return lambda positions: _rate(int(errors[positions].sum()), int(totals[positions].sum()))

    def cut_sets(self, sets: Mapping[str, FileSet], scratch: Path) -> tuple[list[Item], list[str]] | None:
        cut, warnings = cut_tables(sets, scratch)
        if cut == sets and not warnings:
            return None
        items, unmatched = build_items(self.inputs, cut)
        return [failed_if_malformed(item, self.check) for item in items], warnings + unmatched

    def _read(self, path: Path | None) -> Transcription:
        if path is None:
            return Transcription()
        read = read_transcription(path)
        text = self.normalize(read.text)
        check_length(path, text)
        return Transcription(text, read.warnings)


def _rate(errors: int, total: int) -> float:
    """Where the truth is empty, this is the number of errors, as in jiwer."""
    return errors / max(total, 1)


MEASURE = TextRecognition
