"""`tickroom game`"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from tickroom.wire.paths import api_path
from tickroom_cli.operating import (
    Duration,
    Report,
    confirm,
    moment,
    pages,
    remote_command,
    rooms_in,
    tunables,
    yes_option,
)
from tickroom_cli.output import format_table
from tickroom_cli.remote import Remote

game_argument = click.argument("game")


@click.group()
def command() -> None:
    """Act on a whole game: its joins, its bans and all its rooms."""


@command.command()
@game_argument
@click.option("--reason", help="Shown to whoever tries to join.")
@remote_command
def close(remote: Remote, game: str, reason: str | None) -> Report:
    """Refuse every join. Those who have a seat play on."""
    return remote.request("POST", api_path("games", game, "close"), {"reason": reason}), f"{game} is closed to joins."


@command.command("open")
@game_argument
@remote_command
def reopen(remote: Remote, game: str) -> Report:
    """Take joins again."""
    return remote.request("POST", api_path("games", game, "open")), f"{game} is open."


@command.command()
@game_argument
@click.argument("account")
@click.option("--reason", help="Shown to the player.")
@click.option("--for", "for_s", type=Duration(), help="Such as 12h or 30d. By default, for good.")
@remote_command
def ban(remote: Remote, game: str, account: str, reason: str | None, for_s: int | None) -> Report:
    """Keep an account out, and remove it from the rooms that are awake."""
    done = remote.request("PUT", api_path("games", game, "bans", account), {"reason": reason, "for_s": for_s})
    return done, f"{account} is banned, and was removed from {rooms_in(done)}."


@command.command()
@game_argument
@click.argument("account")
@remote_command
def unban(remote: Remote, game: str, account: str) -> Report:
    """Lift a ban."""
    return remote.request("DELETE", api_path("games", game, "bans", account)), f"{account} may join again."


@command.command()
@game_argument
@remote_command
def bans(remote: Remote, game: str) -> Report:
    """List the bans."""
    found = list({each["account"]: each for each in pages(remote, "bans", "games", game, "bans", limit=500)}.values())
    rows = [
        (each["account"], moment(each["at_ms"]), _until(each), each["reason"])
        for each in sorted(found, key=lambda each: each["at_ms"])
    ]
    return {"bans": found}, format_table(("account", "since", "until", "reason"), rows) if rows else "Nobody is banned."


def _until(ban: dict[str, Any]) -> str | None:
    if ban["until_ms"] is None:
        return None
    return moment(ban["until_ms"]) + " (lapsed)" * bool(ban["lapsed"])


@command.command()
@game_argument
@click.argument("text")
@remote_command
def message(remote: Remote, game: str, text: str) -> Report:
    """Show a line of text in every room that is awake."""
    done = remote.request("POST", api_path("games", game, "message"), {"text": text})
    return done, f"Sent to {rooms_in(done)}."


@command.command()
@game_argument
@click.argument("settings", nargs=-1, required=True, metavar="NAME=VALUE...")
@remote_command
def tune(remote: Remote, game: str, settings: Sequence[str]) -> Report:
    """Change tunables in every room that is awake. New rooms take the build's."""
    values = tunables(remote, remote.request("GET", api_path("games", game, "deploys"))["current"], settings)
    done = remote.request("POST", api_path("games", game, "tune"), {"tunables": values})
    return done, f"Tuned {rooms_in(done)}."


@command.command()
@game_argument
@remote_command
def errors(remote: Remote, game: str) -> Report:
    """List the last week's errors in all of a game's rooms, by file and line."""
    found = remote.request("GET", api_path("games", game, "errors"))
    rows = [
        (f"{each['file']}:{each['line']}", each["count"], moment(each["last_ms"]), each["rooms"][0], each["message"])
        for each in found["errors"]
    ]
    return found, format_table(("where", "times", "last", "room", "text"), rows) if rows else "There are no errors."


@command.command()
@game_argument
@click.option("--idle", "idle_s", type=Duration(), required=True, help="How long a room must have slept, such as 30d.")
@click.option("--dry-run", is_flag=True, help="Only name the rooms.")
@yes_option
@remote_command
def expire(remote: Remote, game: str, idle_s: int, dry_run: bool, yes: bool) -> Report:
    """End the rooms that have slept for long, and have no alarm set."""
    confirm(f"End the rooms of {game} that have slept that long?", yes or dry_run)
    done: dict[str, Any] = {"rooms": [], "failed": {}}
    body = {"idle_s": idle_s, "dry_run": dry_run, "cursor": ""}
    while body["cursor"] is not None:
        page = remote.request("POST", api_path("games", game, "expire"), body)
        done["rooms"] += page["rooms"]
        done["failed"] |= page["failed"]
        body["cursor"] = page["next"]
    return done, "\n".join([*done["rooms"], f"{'Would expire' if dry_run else 'Expired'} {rooms_in(done)}."])
