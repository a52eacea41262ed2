"""`tickroom dev`"""

from __future__ import annotations

from pathlib import Path

import click

from tickroom_cli.output import progress
from tickroom_cli.remote import DEFAULT_PORT
from tickroom_cli.service import listen, run_service
from tickroom_cli.stack.data_folder import DEFAULT_DATA, DataFolder

_MILLISECONDS = click.IntRange(0, 5000)
_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command()
@click.argument("games", nargs=-1, metavar="[GAME]...")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, help="The gateway's port. 0 takes any free one."
)
@click.option("--host", "is_shared", is_flag=True, help="Open the gateway to the local network, and show a QR code.")
@click.option(
    "--data", type=click.Path(path_type=Path), default=DEFAULT_DATA, help="The folder for rooms, secrets and logs."
)
@click.option("--redis", "redis_url", metavar="URL", help="Use this Redis, and start none.")
@click.option("--latency", type=_MILLISECONDS, default=0, metavar="MS", help="A delay for each message, each way.")
@click.option("--jitter", type=_MILLISECONDS, default=0, metavar="MS", help="A further random delay, at most.")
@click.option("--types", type=_FILE, multiple=True, help="Keep this file of `tickroom types` up to date.")
def command(
    games: tuple[str, ...],
    port: int,
    is_shared: bool,
    data: Path,
    redis_url: str | None,
    latency: int,
    jitter: int,
    types: tuple[Path, ...],
) -> None:
    """Run Redis, Ray, a warden and a gateway on loopback.

    A GAME is a folder, or the name of a starter. With none, it serves all the starters.
    """
    folders = _folders(games)
    with DataFolder.hold(data) as held, listen("0.0.0.0" if is_shared else "127.0.0.1", port) as listener:
        progress(f"Starting, with data in {held.path}...")
        from tickroom_cli.stack.dev import DevOptions, run_dev
        from tickroom_cli.stack.redis_server import find_redis_server

        options = DevOptions(folders, redis_url or find_redis_server(), latency, jitter, types, is_shared)
        run_service(lambda: run_dev(options, held, listener), terse=True)


def _folders(games: tuple[str, ...]) -> list[Path]:
    from tickroom.starters import STARTERS, starter_folder
    from tickroom_cli.stack.builder import find_game

    return list(dict.fromkeys(map(find_game, games))) or [starter_folder(name).resolve() for name in STARTERS]
