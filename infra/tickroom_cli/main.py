"""The `tickroom` command. It exits 0, 1 (refused or failed) or 2 (usage)."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any

import click

from tickroom.errors import TickroomError
from tickroom_cli import commands
from tickroom_cli.output import print_error


class _Commands(click.Group):
    """Imports a command only when it is asked for, so that none waits for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TickroomError as error:
            print_error(error)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="tickroom", message="tickroom %(version)s")
def main() -> None:
    """Host authoritative multiplayer rooms, written in Python."""
