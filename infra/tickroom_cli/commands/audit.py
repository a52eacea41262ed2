"""`tickroom audit`"""

from __future__ import annotations

import json
from itertools import islice
from typing import Any

import click

from tickroom_cli.operating import Report, moment, pages, remote_command
from tickroom_cli.output import format_table
from tickroom_cli.remote import Remote


@click.command()
@click.option("--backend", is_flag=True, help="The trail of the backend's routes, instead of the operators'.")
@click.option("--limit", type=click.IntRange(min=1), default=50, help="List at most this many.")
@remote_command
def command(remote: Remote, backend: bool, limit: int) -> Report:
    """List who asked for what, newest first."""
    entries = list(islice(pages(remote, "entries", "audit", trail="backend" if backend else None), limit))
    rows = [
        (moment(each["at_ms"]), each["by"], each["address"], each["action"], each["outcome"], _subject(each))
        for each in entries
    ]
    table = format_table(("utc", "by", "address", "action", "outcome", "on"), rows)
    return {"entries": entries}, table if entries else "The trail is empty."


def _subject(entry: dict[str, Any]) -> str:
    return " ".join([*entry["target"].values(), json.dumps(entry["details"]) if entry["details"] else ""])
