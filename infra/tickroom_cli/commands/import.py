"""`tickroom import`"""  # noqa: N999 - a command's module has its name

from __future__ import annotations

from pathlib import Path

import click

from tickroom.wire.paths import api_path
from tickroom_cli.operating import Report, remote_command
from tickroom_cli.remote import Remote

_PATIENCE_S = 3600


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@remote_command
def command(remote: Remote, file: Path) -> Report:
    """Load an export into a cluster that has no rooms, characters or ratings."""
    with file.open("rb") as opened:
        counts = remote.request("POST", api_path("import"), opened, patience_s=_PATIENCE_S)
    return counts, f"Imported {counts['rooms']} rooms and {counts['characters']} characters."
