"""`tickroom new`: a copy of a starter, to make one's own."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from pathlib import Path

import click

from tickroom.errors import TickroomError
from tickroom.starters import STARTERS, starter_folder
from tickroom_cli.files import writing
from tickroom_cli.output import json_option, print_json, printable


@click.command("new")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--from", "starter", type=click.Choice(STARTERS), default=STARTERS[0], help="The game to start from.")
@json_option
def command(folder: Path, starter: str, as_json: bool) -> None:
    """Start a game, with a test, in a new folder."""
    title = folder.resolve().name
    game = re.sub(r"[^a-z0-9_]+", "-", title.lower()).lstrip("0123456789_-")[:40].rstrip("-") or "game"
    with writing(folder):
        if folder.exists() and any(not each.name.startswith(".") for each in folder.iterdir()):
            raise TickroomError("folder_not_empty", f"{folder} is not empty. Name a new folder.")
        _copy(starter_folder(starter), folder)
        _set_keys(folder / "game.toml", {"id": game, "title": title})
    if as_json:
        print_json({"game": game, "folder": str(folder), "from": starter})
        return
    path = printable(shlex.quote(str(folder)))
    click.echo(f"Made the game {game} from {starter}. Next:")
    click.echo(f"  tickroom dev {path}\n  pip install pytest && pytest {path}\n  tickroom check {path}")


def _copy(source: Path, target: Path) -> None:
    """Contents only: an installed starter may be read-only."""
    for file in source.rglob("*"):
        if file.is_file() and "__pycache__" not in file.parts:
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def _set_keys(file: Path, values: dict[str, str]) -> None:
    lines = file.read_text(encoding="utf-8").split("\n")
    for key, value in values.items():
        number = next(number for number, line in enumerate(lines) if line.startswith(f"{key} = "))
        lines[number] = f"{key} = {json.dumps(printable(value), ensure_ascii=False)}"
    file.write_text("\n".join(lines), encoding="utf-8")
