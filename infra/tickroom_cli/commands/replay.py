"""`tickroom replay`"""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tickroom.errors import TickroomError
from tickroom.wire.paths import api_path
from tickroom_cli.operating import moment
from tickroom_cli.output import json_option, print_json, print_table, printable, progress
from tickroom_cli.remote import Remote, url_option

if TYPE_CHECKING:
    from tickroom.replays.player import Player
    from tickroom.replays.recording import Recording


@click.command()
@click.argument("source", metavar="ROOM|FILE", required=False)
@click.option("--list", "game", metavar="GAME", help="List a game's latest replays instead.")
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Write the replay to a file too.")
@click.option("--at", "tick", type=click.IntRange(0), metavar="TICK", help="Stop before a tick, in Python's debugger.")
@click.option("--view", is_flag=True, help="Serve it to your browser, with a scrubber.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="For --view; 0 takes any free one.")
@click.option("--kept-saves", is_flag=True, help="Take the room's saves from before its migrations, not its journal.")
@url_option
@json_option
def command(
    source: str | None,
    game: str | None,
    save: Path | None,
    tick: int | None,
    view: bool,
    port: int,
    kept_saves: bool,
    url: str | None,
    as_json: bool,
) -> None:
    """Download a room's journal and play it again, verifying every hash.

    This runs the game's rules on this machine, so replay only what you trust.
    """
    if bool(source) == bool(game) or (view and tick is not None):
        raise click.UsageError("Give a room's id, a file or --list GAME, and at most one of --at and --view.")
    if not source:
        return _list(Remote(url), game or "", as_json)
    _hash_as_rooms_do()
    from tickroom.replays.player import Player
    from tickroom_cli.replaying.debugger import debug

    recording = _fetch(source, url, kept_saves)
    if save:
        recording.write(save)
    with contextlib.closing(Player(recording)) as player:
        _verify(player, as_json, up_to=tick)
        if tick is not None:
            with tempfile.TemporaryDirectory() as scratch:
                debug(player, tick, Path(scratch))
        elif view:
            with contextlib.suppress(KeyboardInterrupt):
                asyncio.run(_show(player, port))


def _hash_as_rooms_do() -> None:
    """A set of strings is walked in the order of a seed that is fixed when Python starts."""
    if sys.flags.hash_randomization and not sys.flags.ignore_environment:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONHASHSEED": "0"})


def _fetch(source: str, url: str | None, kept_saves: bool) -> Recording:
    from tickroom.replays.recording import Recording
    from tickroom_actors.store.keys import ROOM_ID

    if Path(source).exists() and not Path(source).is_dir():
        return Recording.read(Path(source))
    if not ROOM_ID.fullmatch(source):
        advice = "`tickroom replay --list GAME` gives the ids."
        raise TickroomError("replay_not_found", f"{source!r} is neither a file nor a room's whole id. {advice}")
    remote = Remote(url)
    progress(f"Downloading from {remote.url}...")
    return Recording.download(remote, f"/v1/rooms/{source}/{'kept-saves' if kept_saves else 'replay'}")


def _verify(player: Player, as_json: bool, up_to: int | None) -> None:
    try:
        player.verify()
    except TickroomError as error:
        if up_to is None or error.code != "replay_diverged" or up_to > player.sim.tick:
            raise
        return progress(str(error))  # the tick that is asked for may be the way to find out why
    hashes, starts = len(player.steps), sum(step.line is None for step in player.steps)
    builds = list(dict.fromkeys(step.build for step in player.steps))
    faults = [f"tick {tick}: {fault}" for tick, fault in player.faults]
    room, first, last = player.sim.spec.id, player.ticks[0], player.ticks[-1]
    if as_json:
        told = {"room": room, "builds": builds, "first_tick": first, "last_tick": last}
        return print_json(told | {"hashes": hashes, "breaks": starts - 1, "faults": faults})
    click.echo(printable(f"Room {room}, ticks {first} to {last}: all {hashes:,} hashes agree."))
    click.echo(f"  builds: {', '.join(builds)}")
    if starts > 1:
        click.echo(f"  breaks, at which it goes on from a save: {starts - 1}")
    for fault in faults:
        click.echo(printable(f"  {fault}"))


async def _show(player: Player, port: int) -> None:
    from tickroom_cli.replaying.theatre import open_theatre

    async with open_theatre(player, port) as address:
        progress(f"Watch it at {address}\nCtrl-C stops.")
        await asyncio.Event().wait()


def _list(remote: Remote, game: str, as_json: bool) -> None:
    replays = remote.request("GET", api_path("games", game, "replays", limit=500))["replays"]
    if as_json:
        return print_json({"replays": replays})
    rows = [(each["room"], moment(each["first_ms"]), moment(each["last_ms"]), f"{each['bytes']:,}") for each in replays]
    print_table(("room", "from (UTC)", "to", "bytes"), rows)
