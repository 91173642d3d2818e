"""Finds the commands, and turns their failures into messages."""

import importlib
import json
import pkgutil
import sys
from typing import Any

import click

from diva_platform.cli import LOCAL_COMMANDS, commands, output
from diva_platform.errors import DivaError

# These open a home or run the sandbox, which takes Unix's file locks, signals and permissions.
UNIX_COMMANDS = ("backup", "check", "demo", "doctor", "gc", "restore", "serve", "user", "worker")


class _Commands(click.Group):
    """Each module of `commands` holds one `command`, and is imported only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*(module.name for module in pkgutil.iter_modules(commands.__path__)), *LOCAL_COMMANDS])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in LOCAL_COMMANDS:
            return click.Command(cmd_name, help=LOCAL_COMMANDS[cmd_name])
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        only_describes = ctx.resilient_parsing or any(word in ctx.help_option_names for word in args)
        if sys.platform == "win32" and args[0] in UNIX_COMMANDS and not only_describes:
            raise click.ClickException(
                f"'diva {args[0]}' does not run on Windows. Run it in WSL 2: https://learn.microsoft.com/windows/wsl/install"
            )
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DivaError as error:
            if output.wants_json() and not output.has_reported():
                click.echo(json.dumps({"error": error.as_json()}))
            raise click.ClickException(output.printable(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(message) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="diva-platform")
def diva() -> None:
    """Turns a Docker image into a REST endpoint and a leaderboard entry."""
