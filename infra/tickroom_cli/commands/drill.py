"""`tickroom drill`: proves that a game survives the loss of any part of a stack."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from tickroom.errors import TickroomError
from tickroom_cli.drilling.faults import CALM, FAULTS
from tickroom_cli.output import json_option, print_json

_NAMES = [name for name in FAULTS if name != CALM]


def _object(_: click.Context, __: click.Parameter, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise click.BadParameter('it takes a JSON object, such as {"team": "red"}.')
    return value


@click.command()
@click.argument("game", metavar="DIR", default=".")
@click.option(
    "--fault",
    "faults",
    type=click.Choice(_NAMES),
    multiple=True,
    help="Strike only with this fault. It may be repeated.",
)
@click.option("--rounds", type=click.IntRange(1, 100), default=1, help="How often each fault strikes.")
@click.option("--players", type=click.IntRange(1, 64), default=3, help="How many bots stay in each room, at most.")
@click.option("--play", type=click.IntRange(0, 600), default=3, metavar="S", help="Seconds between faults, on average.")
@click.option(
    "--patience", type=click.IntRange(1, 600), default=60, metavar="S", help="Seconds that a recovery may take."
)
@click.option("--seed", type=int, default=0, help="Decides the faults' order and targets, and what bots do.")
@click.option(
    "--queue", "queues", multiple=True, metavar="NAME", help="Enter its room kind by this queue. It may be repeated."
)
@click.option("--options", default="{}", callback=_object, metavar="JSON", help="Join options, in place of guesses.")
@click.option("--claims", default="{}", callback=_object, metavar="JSON", help="Claims for the bots' tokens.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="A folder for logs and replays.")
@json_option
def command(
    game: str,
    faults: tuple[str, ...],
    rounds: int,
    players: int,
    play: int,
    patience: int,
    seed: int,
    queues: tuple[str, ...],
    options: dict[str, Any],
    claims: dict[str, Any],
    keep: Path | None,
    as_json: bool,
) -> None:
    """Play a game with bots while its actors, gateways, nodes and Redis are killed and frozen.

    DIR is a folder, or the name of a starter. The drill starts a stack of its own on loopback, and touches no other.
    """
    from tickroom_cli.stack.builder import find_game

    folder = find_game(game)
    if keep:
        _make_folder(keep)
    from tickroom_cli.drilling.plan import Plan
    from tickroom_cli.drilling.report import print_report
    from tickroom_cli.drilling.session import drill_game

    chosen = list(dict.fromkeys(faults)) or _NAMES
    plan = Plan(chosen, rounds, players, play, patience, seed, options, claims, list(dict.fromkeys(queues)))
    report = drill_game(folder, plan, keep)
    if as_json:
        print_json(report)
    else:
        print_report(report)
    if not report["ok"]:
        raise SystemExit(1)


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise TickroomError("file_unwritable", f"{path} cannot be made: {error.strerror}.") from error
