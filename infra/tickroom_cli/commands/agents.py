"""`tickroom agents`"""

from __future__ import annotations

import asyncio
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tickroom.errors import TickroomError
from tickroom_cli.output import progress
from tickroom_cli.remote import Remote, url_option
from tickroom_cli.service import stoppable, until_signalled

if TYPE_CHECKING:
    from tickroom.agents import Policy


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--policy",
    "source",
    required=True,
    metavar="FILE",
    help="A network's .npz, a Python file that defines `policy`, or FILE.py:NAME.",
)
@click.option("--kind", help="The room kind to play in. By default, the game's first.")
@click.option("--name", default="Agent", help="What players see.")
@click.option("--max-seats", type=click.IntRange(1), default=64, help="How many to hold at once.")
@click.option(
    "--patience",
    "patience_s",
    type=click.FloatRange(0, min_open=True),
    default=10.0,
    help="Seconds to wait for a decision.",
)
@url_option
def command(folder: Path, source: str, url: str | None, **settings: Any) -> None:
    """Play a policy in every seat that a game's rooms offer to agents, until Ctrl-C."""
    from tickroom.agents import run_agents

    policy, remote = _load(source), Remote(url)
    _advise(folder)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    playing = run_agents(remote.url, folder, policy, token=remote.token or "", **settings)
    asyncio.run(until_signalled(stoppable(playing)))


def _load(source: str) -> Policy:
    from tickroom.agents import Network
    from tickroom.agents.interface import run_file

    path, name = source, "policy"
    if not Path(source).exists() and ":" in source:
        path, _, name = source.rpartition(":")
    file = Path(path)
    if not file.is_file():
        raise TickroomError("invalid_agent", f"There is no file {path}.")
    if file.suffix != ".py":
        return Network.load(file)
    sys.path.insert(0, str(file.resolve().parent))  # as for a script, so that it can import what is beside it
    policy: Policy | None = run_file(file.read_bytes(), path).get(name)
    if not callable(policy):
        raise TickroomError("invalid_agent", f"{path} defines no function {name!r}.")
    return policy


def _advise(folder: Path) -> None:
    from tickroom.bundle.config import read_config
    from tickroom.bundle.folder import GameFolder

    config = read_config(GameFolder(folder).text("game.toml"))
    by_queue = any("agents_after_s" in each for each in config.settings.get("queues", {}).values())
    if not by_queue and not any("agents" in each.settings for each in config.kinds.values()):
        progress("This game.toml offers agents no seats. Set `agents`, or a queue's `agents_after_s`, and deploy it.")
