"""The measures of document-analysis competitions, as a library and a command."""

from diva_evaluators.errors import BadFile, BadUsage, EvaluationError
from diva_evaluators.evaluation import evaluate
from diva_evaluators.registry import EVALUATORS

__all__ = ["EVALUATORS", "BadFile", "BadUsage", "EvaluationError", "evaluate"]
