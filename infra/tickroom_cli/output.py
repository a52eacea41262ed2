"""How commands speak: reports on standard output, progress and errors on standard error."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from tickroom.errors import TickroomError

_JSON = "tickroom.json"


def _remember_json(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
    """Keeps standard output for the JSON alone, since a game's rules may print."""
    if value:
        ctx.meta[_JSON] = sys.stdout  # shared with the group, which prints the errors
        ctx.with_resource(contextlib.redirect_stdout(sys.stderr))
    return value


json_option = click.option("--json", "as_json", is_flag=True, callback=_remember_json, help="Report as JSON.")


def print_json(value: Any, indent: int | None = 2) -> None:
    click.echo(json.dumps(value, indent=indent), click.get_current_context().meta[_JSON])


def print_error(error: TickroomError) -> None:
    if _JSON in click.get_current_context().meta:
        print_json({"error": {"code": error.code, "message": str(error)}})
    else:
        click.echo(f"{click.style('Error:', fg='red', bold=True)} {printable(str(error))} [{error.code}]", err=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    click.echo(format_table(headings, rows))


def format_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [["-" if cell is None else printable(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in ([heading.upper() for heading in headings], *cells)
    )


def progress(line: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not keep rooms from being saved
        click.echo(printable(line), err=True)


def one_line(text: str) -> str:
    """Keeps a player's or a game's text from forging a line of a report."""
    return printable(text).replace("\n", "\\n")


def printable(text: str) -> str:
    """Keeps a player's or a game's text from steering the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)
