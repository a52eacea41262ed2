"""`tickroom deploy`"""

from __future__ import annotations

from pathlib import Path

import click

from tickroom_cli.output import json_option, print_json, progress
from tickroom_cli.remote import Remote, url_option


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@url_option
@json_option
def command(folder: Path, url: str | None, as_json: bool) -> None:
    """Build a game and make it the one that new rooms use.

    Rooms that exist stay on their own build.
    """
    from tickroom.bundle.builder import build_game

    remote = Remote(url)
    progress(f"Building {folder}...")
    archive = build_game(folder).to_bytes()
    progress(f"Uploading {len(archive) / 1000:,.0f} kB to {remote.url}...")
    deployed = remote.request("POST", "/v1/builds", archive)
    if as_json:
        print_json(deployed)
    else:
        click.echo(f"Deployed {deployed['game']}, build {deployed['build']}: {remote.url}/play/{deployed['game']}")
