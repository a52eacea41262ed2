"""`tickroom room`"""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import click

from tickroom.errors import TickroomError
from tickroom.wire.paths import api_path
from tickroom_cli.operating import Report, confirm, moment, remote_command, tunables, yes_option
from tickroom_cli.output import format_table, json_option, one_line, print_json, progress
from tickroom_cli.remote import Remote, url_option

_FOLLOW_S = 0.5
_PASSING = ("gateway_unreachable", "store_unavailable", "shutting_down", "bad_answer")
_SEAT_COLUMNS = ("seat", "account", "name", "connected", "entity")

room_argument = click.argument("room")


@click.group()
def command() -> None:
    """Look into one room, or act on it. ROOM is an id from `tickroom rooms`."""


@command.command()
@room_argument
@remote_command
def inspect(remote: Remote, room: str) -> Report:
    """Show a room's seats and its whole state, hidden fields included."""
    found = remote.request("GET", api_path("rooms", room))
    lines = [one_line(f"{key}: {value}") for key, value in found.items() if key != "contents" and value is not None]
    if contents := found["contents"]:
        lines += ["", format_table(_SEAT_COLUMNS, ([seat[key] for key in _SEAT_COLUMNS] for seat in contents["seats"]))]
        state = {key: contents[key] for key in ("source", "tick", "tunables", "room", "entities")}
        lines += ["", json.dumps(state, indent=2, ensure_ascii=False)]
    return found, "\n".join(lines)


@command.command()
@room_argument
@click.option("--errors", is_flag=True, help="Only the rules' errors.")
@click.option("--follow", "-f", is_flag=True, help="Go on until Ctrl-C.")
@click.option("--lines", type=click.IntRange(1, 500), default=100, help="Start with at most this many.")
@url_option
@json_option
def log(room: str, errors: bool, follow: bool, lines: int, url: str | None, as_json: bool) -> None:
    """Show what a room's rules logged, and their errors. With --json, one object a line."""
    remote, cursor, failing = Remote(url), None, False
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            try:
                asked = api_path(
                    "rooms", room, "errors" if errors else "log", cursor=cursor, limit=500 if cursor else lines
                )
                page, failing = remote.request("GET", asked), False
                for item in page["items"]:
                    if as_json:
                        print_json(item, indent=None)
                    else:
                        click.echo(_line(item))
                cursor = page["cursor"]
            except TickroomError as error:
                if cursor is None or error.code not in _PASSING:
                    raise
                if not failing:
                    progress(f"{error} Trying again.")
                failing = True
            if not follow:
                return
            time.sleep(_FOLLOW_S)


def _line(item: Mapping[str, Any]) -> str:
    text = item["message"]
    if item["level"] == "error":
        text = f"{item['file']}:{item['line']}: in {item['handler']}: {text} [{item['code']}]"
    shown = one_line(text)
    return f"{moment(item['at_ms'])} generation {item['generation']} tick {item['tick']} {item['level']}: {shown}"


@command.command()
@room_argument
@click.argument("account", required=False)
@click.option("--seat", type=int, help="A seat's number, instead of an account.")
@click.option("--reason", help="Shown to the player.")
@remote_command
def kick(remote: Remote, room: str, account: str | None, seat: int | None, reason: str | None) -> Report:
    """Remove a player, who may join again."""
    done = remote.request("POST", api_path("rooms", room, "kick"), {"account": account, "seat": seat, "reason": reason})
    return done, f"Freed seat {', '.join(map(str, done['seats']))}."


@command.command()
@room_argument
@click.argument("text")
@click.option("--seat", type=int, help="To this seat alone.")
@remote_command
def message(remote: Remote, room: str, text: str, seat: int | None) -> Report:
    """Show a room's players a line of text."""
    return remote.request("POST", api_path("rooms", room, "message"), {"text": text, "seat": seat}), "Sent."


@command.command()
@room_argument
@click.argument("settings", nargs=-1, required=True, metavar="NAME=VALUE...")
@remote_command
def tune(remote: Remote, room: str, settings: Sequence[str]) -> Report:
    """Change a room's tunables. NAME= gives one its build's value again."""
    values = tunables(remote, remote.request("GET", api_path("rooms", room))["build"], settings)
    done = remote.request("POST", api_path("rooms", room, "tune"), {"tunables": values})
    return done, "\n".join(f"{name} = {json.dumps(value)}" for name, value in done["tunables"].items())


@command.command()
@room_argument
@click.option("--force", is_flag=True, help="First remove the players who keep it awake.")
@remote_command
def sleep(remote: Remote, room: str, force: bool) -> Report:
    """Save a room, and free its process."""
    return _state(remote.request("POST", api_path("rooms", room, "sleep"), {"force": force}))


@command.command()
@room_argument
@remote_command
def wake(remote: Remote, room: str) -> Report:
    """Start a room, though nobody has joined."""
    return _state(remote.request("POST", api_path("rooms", room, "wake")))


@command.command()
@room_argument
@click.option("--reason", help="Shown to its players.")
@yes_option
@remote_command
def end(remote: Remote, room: str, reason: str | None, yes: bool) -> Report:
    """End a room for good. Its characters go home."""
    confirm(f"End room {room} for good?", yes)
    return _state(remote.request("POST", api_path("rooms", room, "end"), {"reason": reason}))


@command.command()
@room_argument
@yes_option
@remote_command
def delete(remote: Remote, room: str, yes: bool) -> Report:
    """End a room, and erase its save, journal and log."""
    confirm(f"Delete room {room}?", yes)
    return remote.request("DELETE", api_path("rooms", room)), f"Room {room} is deleted."


@command.command()
@room_argument
@remote_command
def resume(remote: Remote, room: str) -> Report:
    """Let a room that was set aside run again, from its last verified tick."""
    return _state(remote.request("POST", api_path("rooms", room, "resume")))


@command.command()
@room_argument
@yes_option
@remote_command
def release(remote: Remote, room: str, yes: bool) -> Report:
    """End a room that was set aside, and free its characters as they were before it."""
    confirm(f"End room {room}? Its characters lose what they gained there.", yes)
    return _state(remote.request("POST", api_path("rooms", room, "release")))


@command.command()
@room_argument
@remote_command
def spectate(remote: Remote, room: str) -> Report:
    """Take a spectator's seat, and print the address that shows it."""
    seat = remote.request("POST", api_path("rooms", room, "spectate"))
    return seat, remote.url + seat["path"]


def _state(room: Mapping[str, Any]) -> Report:
    return room, f"Room {room['id']} is {room['state']}."
