"""`tickroom bake`: a level's collision mesh, as a build makes it."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tickroom_cli.files import writing
from tickroom_cli.output import json_option, print_json, print_table, progress

if TYPE_CHECKING:
    from tickroom.level import BakedLevel
    from tickroom.level.tiled.maps import TileMap

_MAP_SUFFIXES = (".tmx", ".tmj", ".json")


@click.command("bake")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Write `vertices` and `indices` to this .npz file.")
@click.option("--rest-pose", is_flag=True, help="Bake skinned, animated or morphing geometry unposed.")
@click.option(
    "--glb", type=click.Path(path_type=Path), help="Write what is solid, and walkable, to this file to look at."
)
@click.option("--body", type=(float, float), metavar="RADIUS HEIGHT", help="Find where a body of this size can walk.")
@click.option("--step-height", type=float, help="The highest step that the body climbs, in metres.")
@click.option("--max-slope", type=float, help="The steepest slope that it walks on, in radians.")
@click.option("--cell", type=float, help="How far apart the level is sampled for it, in metres.")
@json_option
def command(
    file: Path,
    out: Path | None,
    rest_pose: bool,
    glb: Path | None,
    body: tuple[float, float] | None,
    as_json: bool,
    **gait: float | None,
) -> None:
    """Bake a .glb or .gltf level into its collision mesh, or a Tiled map into its tiles."""
    from tickroom.level import bake

    given = {name: value for name, value in gait.items() if value is not None}
    if given and body is None:
        raise click.UsageError("--step-height, --max-slope and --cell need --body.")
    if any(each and each.exists() and file.exists() and each.samefile(file) for each in (out, glb)):
        raise click.UsageError(f"That would overwrite {file}. Choose another name to write to.")
    root = _game_folder(file)
    solid, one_way = _marked_layers(file, root)
    level = bake(file, root=root, rest_pose=rest_pose, solid_layers=solid, one_way_layers=one_way)
    if out is not None:
        _write(out, _npz(level))
    for image in sorted(level._map.missing_images) if level._map else ():
        progress(f"Warning: {image} is missing, outside the game's folder, or no image for a browser. It is not drawn.")
    report = _report(level)
    if glb or body:
        report |= _survey(level, glb, body, given)
    if as_json:
        print_json(report)
        return
    if "tiles" in report:
        print_table(("layer", "tiles"), [(name, f"{count:,}") for name, count in report["tiles"].items()])
        click.echo(f"{report['solid']:,} solid cells, {report['one_way']:,} one-way, {report['objects']:,} objects")
    else:
        click.echo(f"{report['triangles']:,} triangles, {report['vertices']:,} vertices")
    click.echo(f"from {_point(report['bounds_min'])} to {_point(report['bounds_max'])}, in metres with Z up")
    if walkable := report.get("walkable"):
        areas = "{area_m2:,.0f} m² in {islands:,} separate areas, of which the largest has {largest_m2:,.0f} m²"
        click.echo("walkable: " + areas.format(**walkable))
    if level.spots:
        rows = [(name, _point(list(pos)), f"{heading:.2f}") for name, (pos, heading) in level.spots.items()]
        print_table(("spot", "position", "heading"), rows)


def _game_folder(file: Path) -> Path:
    """As in a build, a level inside a game may use any of that game's files.

    Outside a game, a map may use the folders beside its own, which is where tilesets are often kept.
    """
    folder = file.absolute().parent.resolve()
    alone = folder.parent if file.suffix.lower() in _MAP_SUFFIXES else folder
    return next((each for each in (folder, *folder.parents) if (each / "game.toml").is_file()), alone)


def _marked_layers(file: Path, root: Path) -> tuple[tuple[str, ...], ...]:
    """A map's solid and one-way layers, as the first level in game.toml that uses the map names them."""
    from tickroom.bundle.config import read_config
    from tickroom.bundle.folder import GameFolder

    if file.suffix.lower() in _MAP_SUFFIXES and (root / "game.toml").is_file():
        for kind in read_config(GameFolder(root).text("game.toml")).kinds.values():
            for level in kind.levels.values():
                if level.model and (root / level.model).resolve() == file.resolve():
                    return level.layers
    return (), ()


def _survey(
    level: BakedLevel, glb: Path | None, body: tuple[float, float] | None, gait: dict[str, float]
) -> dict[str, Any]:
    from tickroom.navigation import LevelNavigation
    from tickroom.navigation.baking import bake_surface
    from tickroom.navigation.drawing import describe, to_glb

    if level._map is not None:
        raise click.UsageError("--glb and --body are for glTF levels. A Tiled map is navigated by its own tiles.")
    surface = body and bake_surface(level, [], {}, LevelNavigation(radius=body[0], height=body[1], **gait))
    if glb is not None:
        _write(glb, to_glb(level, surface, body[1] if body else 0.0))
    return {"walkable": describe(surface)} if surface else {}


def _npz(level: BakedLevel) -> bytes:
    import numpy as np

    stream = io.BytesIO()
    np.savez(stream, vertices=level.vertices, indices=level.indices)
    return stream.getvalue()


def _write(out: Path, data: bytes) -> None:
    with writing(out):
        out.write_bytes(data)


def _report(level: BakedLevel) -> dict[str, Any]:
    return {
        "triangles": len(level.indices),
        "vertices": len(level.vertices),
        **(_mesh_report(level) if level._map is None else _map_report(level._map)),
        "spots": {name: {"pos": list(pos), "heading": heading} for name, (pos, heading) in level.spots.items()},
        "files": list(level.files),
    }


def _mesh_report(level: BakedLevel) -> dict[str, Any]:
    return {"bounds_min": level.vertices.min(axis=0).tolist(), "bounds_max": level.vertices.max(axis=0).tolist()}


def _map_report(tiles: TileMap) -> dict[str, Any]:
    from tickroom.level.tiled.maps import ONE_WAY, SOLID

    (x, y), (width, height), solids = tiles.origin, tiles.size, tiles.solids(())
    return {
        "bounds_min": [x, y, 0.0],
        "bounds_max": [x + width, y + height, 0.0],
        "tiles": {name: int((layer.tiles != 0).sum()) for name, layer in tiles.layers.items()},
        "solid": int((solids == SOLID).sum()),
        "one_way": int((solids == ONE_WAY).sum()),
        "objects": len(tiles.objects),
    }


def _point(values: list[float]) -> str:
    return "({:.2f}, {:.2f}, {:.2f})".format(*values)
