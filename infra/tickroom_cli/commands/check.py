"""`tickroom check`: proves a game before it ships."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tickroom_cli.output import json_option, print_json, printable, progress

if TYPE_CHECKING:
    from tickroom.bundle.build import Build
    from tickroom_cli.checking.findings import Findings


@click.command("check")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path), default=".")
@click.option("--players", type=click.IntRange(1, 1024), default=8, help="How many bots join each room, at most.")
@click.option("--ticks", type=click.IntRange(1, 100_000), default=400, help="How long the bots play.")
@click.option("--seed", type=int, default=0, help="Decides what the bots do.")
@click.option("--every-step", is_flag=True, help="Save and restore after every step, which is several times slower.")
@json_option
def command(folder: Path, players: int, ticks: int, seed: int, every_step: bool, as_json: bool) -> None:
    """Play a game with bots, and find what would break a restore, a replay or a prediction."""
    from tickroom.bundle.builder import build_game
    from tickroom_cli.checking.advice import warnings_for
    from tickroom_cli.checking.runner import Plan, check_build

    progress(f"Building {folder}...")
    build = build_game(folder)
    rooms = check_build(build, Plan(players, ticks, seed, every_step))
    count = sum(len(room.problems) for room in rooms)
    warnings = warnings_for(build)
    if as_json:
        found = {"rooms": [asdict(room) for room in rooms], "warnings": [asdict(each) for each in warnings]}
        print_json({"game": build.game, "build": build.id, "ok": not count, **found})
    else:
        for room in rooms:
            _print(build, room)
        for warning in warnings:
            click.echo(printable(str(warning)))
        click.echo(f"{count} problem{'s' * (count > 1)}." if count else f"{build.game} passes.")
    if count:
        raise SystemExit(1)


def _print(build: Build, room: Findings) -> None:
    from tickroom_cli.checking.findings import room_label

    budget = build.manifest["kinds"][room.kind]["budget"]
    label = room_label(room.kind, room.level, room.queue)
    click.echo(f"{build.game}, {label}: {room.players} bots for {room.ticks} ticks")
    click.echo(f"  peak units  {room.peak_handler_units:,} of {budget['handler']:,} in a handler")
    click.echo(
        f"              {room.peak_tick_units:,} in a tick; handlers and moves may each spend {budget['tick']:,}"
    )
    click.echo(f"  save        {room.save_bytes:,} bytes at most")
    click.echo(
        f"  traffic     {room.bytes_per_player_s:,} bytes per player a second, {room.frame_bytes:,} at most at once"
    )
    for problem in room.problems:
        click.echo(printable(str(problem)))
