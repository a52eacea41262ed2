"""What the operators' commands have in common."""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import click

from tickroom.errors import TickroomError
from tickroom.wire.paths import api_path
from tickroom_cli.output import json_option, print_json, printable, progress
from tickroom_cli.remote import Remote, url_option

Report = tuple[Any, str]  # for --json, and for a person

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


class Duration(click.ParamType[int]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number, unit = str(value)[:-1], str(value)[-1:]
        if not (number.isascii() and number.isdigit() and len(number) < 10 and unit in _UNITS_S):
            self.fail(f"{value!r} is not a duration such as 90s, 15m, 12h or 30d.", param, ctx)
        return int(number) * _UNITS_S[unit]


def remote_command(action: Callable[..., Report]) -> Callable[..., None]:
    """Gives `action` a gateway as its first argument, and prints its report. It fails if any room refused."""

    @url_option
    @json_option
    @functools.wraps(action)
    def run(url: str | None, as_json: bool, **arguments: Any) -> None:
        answer, text = action(Remote(url), **arguments)
        if as_json:
            print_json(answer)
        else:
            click.echo(printable(text))
        for room, error in answer.get("failed", {}).items():
            progress(f"Room {room}: {error['message']} [{error['code']}]")
        if answer.get("failed"):
            click.get_current_context().exit(1)

    return run


def pages(remote: Remote, key: str, *parts: str, **query: Any) -> Iterator[Any]:
    cursor = None
    while True:
        page = remote.request("GET", api_path(*parts, **query, cursor=cursor))
        yield from page[key]
        if not (cursor := page.get("next")):
            return


def tunables(remote: Remote, build: str, settings: Sequence[str]) -> dict[str, Any]:
    """NAME=VALUE, read as the type that the build declares. An empty value stands for the build's own."""
    declared = remote.request("GET", api_path("builds", build, "tunables"))["tunables"]
    texts = {each["name"] for each in declared if each["type"] == "str"}
    values = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        try:
            values[name] = _tunable(text, is_text=name in texts) if text or not equals else None
        except ValueError:
            raise click.UsageError(f"{setting!r} is not NAME=NUMBER, NAME=true, NAME=false or NAME=.") from None
    return values


def _tunable(text: str, *, is_text: bool) -> Any:
    """A text stands as it is typed, unless it is JSON's null or in JSON's quotes."""
    if is_text and text not in ("", "null") and not text.startswith('"'):
        return text
    return json.loads(text.lower() if text.lower() in ("true", "false") else text)


def moment(at_ms: int) -> str:
    return datetime.fromtimestamp(at_ms / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S")


def rooms_in(answer: Mapping[str, Any]) -> str:
    count = len(answer["rooms"])
    return f"{count} room{'' if count == 1 else 's'}"


def confirm(question: str, yes: bool) -> None:
    if not yes and not (sys.stdin.isatty() and click.confirm(printable(question), err=True)):
        raise TickroomError("not_confirmed", "This cannot be undone. Pass --yes to go ahead.")


yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")
