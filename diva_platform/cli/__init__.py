"""The command `diva`."""

import sys

from diva_evaluators import short_runs

# These commands need no server. They must start quickly, so the platform is not imported for them.
LOCAL_COMMANDS = {
    "evaluate": "Score local files with a bundled evaluator.",
    "compat": "Run an evaluator with its official tool's flags and output.",
    "truth": "Make ground truth from PAGE polygons.",
}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in LOCAL_COMMANDS:
        from diva_evaluators.cli import main as run_locally

        sys.exit(run_locally(arguments))
    short_runs.collect_garbage_rarely()
    from diva_evaluators.printing import escape_unencodable
    from diva_platform.cli.group import diva

    escape_unencodable()
    diva(arguments, prog_name="diva")
