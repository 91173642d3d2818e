"""The commands `evaluate`, `compat`, `truth` and `run`. Each imports only what it needs."""

import json
import os
import sys
from collections.abc import Sequence

from diva_evaluators import printing, registry, short_runs
from diva_evaluators.errors import BadUsage, EvaluationError
from diva_evaluators.evaluation import evaluate

_HELP = ("-h", "--help")
_EVALUATORS = f"EVALUATOR is one of: {', '.join(registry.EVALUATORS)}."
_USAGE = {
    "evaluate": f"""Usage: diva evaluate EVALUATOR PORT=VALUE... [--json] [--pictures DIR] [--shapes]

Scores local files. Each input is a file, or a folder or ZIP whose files pair up by name.

  --json          Print the whole score report as JSON.
  --pictures DIR  Draw the errors into DIR.
  --shapes        Print the JSON with each word, line or cell, its place on the page and its verdict,
                  or with the difference of two texts.

{_EVALUATORS}
`diva evaluate EVALUATOR --help` lists its inputs and options.""",
    "compat": f"""Usage: diva compat EVALUATOR FLAGS...

Takes the official tool's flags, and gives its printed lines and files.

{_EVALUATORS}""",
}
_COMMANDS = "Usage: python3 -m diva_evaluators evaluate|compat|truth ... (add --help to each)"


def main(argv: Sequence[str]) -> int:
    """The exit status is 1 for a bad file, and 2 for a wrong command line."""
    # No measure needs threads for matrices. They take time to start, and keep folders from being scored in forks.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Freeing one large block makes glibc keep freed memory, instead of asking the kernel anew for every array.
    bytes(2**24)
    short_runs.collect_garbage_rarely()
    printing.escape_unencodable()
    try:
        status = _dispatch(list(argv))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except EvaluationError as error:
        # The official tools end every failure with 1.
        return _fail(str(error), 2 if isinstance(error, BadUsage) and argv[0] != "compat" else 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
    except Exception as error:
        return _fail(f"The evaluator failed unexpectedly: {error!r}", 1)
    return status


def _fail(message: str, status: int) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status


def _dispatch(argv: list[str]) -> int:
    match argv:
        case ["truth", *rest]:
            from diva_evaluators.truth import cli

            return cli.main(rest)
        case ["evaluate" | "compat" as command] | ["evaluate" | "compat" as command, "-h" | "--help"]:
            print(_USAGE[command], file=sys.stdout if argv[1:] else sys.stderr)
            return 0 if argv[1:] else 2
        case ["compat", name, *rest]:
            from diva_evaluators import compat

            return compat.main(name, rest)
        case ["evaluate", *rest]:
            _evaluate(rest)
        case ["run", name, *rest]:
            from diva_evaluators import protocol

            protocol.run(name, _values(rest))
        case ["-h" | "--help"]:
            print(_COMMANDS)
        case _:
            print(_COMMANDS, file=sys.stderr)
            return 2
    return 0


def _evaluate(arguments: list[str]) -> None:
    words, pictures = [], None
    remaining = iter(arguments)
    for word in remaining:
        flag, _, value = word.partition("=")
        if flag == "--pictures":
            if not (pictures := value or next(remaining, None)):
                raise BadUsage("--pictures needs a folder.")
        elif word not in ("--json", "--shapes"):
            words.append(word)
    name, *words = words or [""]
    measure = registry.measure_class(name)
    if any(word in _HELP for word in words):
        print(printing.describe(name, measure))
        return
    values = _values(words)
    if "shapes" in values:
        raise BadUsage("shapes takes no value. Write --shapes.")
    shapes = "--shapes" in arguments
    report = evaluate(name, pictures=values.pop("pictures", pictures), shapes=shapes, **values)
    if shapes or "--json" in arguments:
        print(json.dumps(report, allow_nan=False))
    else:
        printing.print_report(report, measure.ranking_metric)


def _values(words: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or not name.isidentifier():
            raise BadUsage(f"{word!r} is not of the form PORT=VALUE, such as truth=pages. See --help.")
        if name in values:
            raise BadUsage(f"{name} is given twice.")
        values[name] = value
    return values
