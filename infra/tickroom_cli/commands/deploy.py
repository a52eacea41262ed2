"""`tickroom deploy`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tickroom.errors import TickroomError
from tickroom_cli.following import follow, report
from tickroom_cli.output import json_option, progress
from tickroom_cli.remote import Remote, url_option

if TYPE_CHECKING:
    from tickroom.bundle.build import Build


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--live", is_flag=True, help="Move the rooms that exist too, with their sockets open.")
@click.option("--canary", type=click.IntRange(1, 100), metavar="N", help="As --live, but move and watch N rooms first.")
@click.option("--watch", type=click.FloatRange(0, 3600), default=10, help="Seconds for which canaries must run well.")
@click.option("--check/--no-check", default=True, help="Run `tickroom check` first.")
@url_option
@json_option
def command(
    folder: Path, live: bool, canary: int | None, watch: float, check: bool, url: str | None, as_json: bool
) -> None:
    """Check, build and upload a game, and make it the one that new rooms use.

    Rooms that exist stay on their own build, unless you give --live or --canary.
    """
    from tickroom.bundle.builder import build_game

    remote = Remote(url)
    progress(f"Building {folder}...")
    build = build_game(folder)
    if check:
        _check(build)
    archive = build.to_bytes()
    remote.upload("/v1/uploads", archive, f"Uploading {len(archive) / 1000:,.0f} kB to {remote.url}...")
    plan = {"build": build.id, "live": live, "canary": canary, "watch_s": watch}
    deploy = follow(remote, remote.request("POST", f"/v1/games/{build.game}/deploys", plan))
    report(deploy, f"Deployed {build.game}, build {build.id}: {remote.url}/play/{build.game}", as_json)


def _check(build: Build) -> None:
    from tickroom_cli.checking.advice import warnings_for
    from tickroom_cli.checking.runner import Plan, check_build

    for warning in warnings_for(build):
        progress(str(warning))
    progress("Checking it with bots...")
    if problems := dict.fromkeys(str(problem) for room in check_build(build, Plan()) for problem in room.problems):
        raise TickroomError(
            "check_failed", "\n  ".join(["The game fails its check, so it was not deployed.", *problems])
        )
