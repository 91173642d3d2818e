"""The command `diva compat`.

An evaluator that copies an official tool has a module `compat` of its own. Any other gets the shared command, whose
flags are made from its measure's declaration.
"""

from typing import Any

from diva_evaluators import orientation, printing, registry
from diva_evaluators.evaluation import evaluate_paths
from diva_evaluators.official_flags import FlagParser
from diva_evaluators.options import Option


def main(name: str, argv: list[str]) -> int:
    if official := registry.official_command(name):
        # The official tools know no orientation tags.
        with orientation.as_stored():
            return official(argv)
    kind = registry.measure_class(name)
    parser = FlagParser(f"diva compat {name}", description=kind.description)
    kind.add_file_arguments(parser)
    for option_name, option in kind.options().items():
        _add_flag(parser, option_name, option)
    arguments = parser.parse_args(argv)
    values = vars(arguments)
    for option_name, option in kind.options().items():
        if option.min is not None and values[option_name] is not None and values[option_name] < option.min:
            parser.error(f"{_flag(option_name)} must be at least {option.min:g}")
    measure = kind(**{option_name: values[option_name] for option_name in kind.options()})
    if (status := measure.run_command(arguments)) is not None:
        return status
    report = evaluate_paths(measure, {port: values[port] for port in kind.inputs if values[port]})
    printing.print_report(report, kind.ranking_metric)
    return 0


def _add_flag(parser: FlagParser, name: str, option: Option[Any]) -> None:
    text = option.description.replace("%", "%%")
    if option.type == "boolean" and option.default is False:
        parser.add_argument(_flag(name), action="store_true", help=text)
        return
    convert = {"integer": int, "number": float}.get(option.type, str)
    default = "" if option.default is None else " The default is %(default)s."
    parser.add_argument(_flag(name), type=convert, default=option.default, help=text + default)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
