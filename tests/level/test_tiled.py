"""Tiled maps: public ones against their expected.json, and one of our own in every form."""

import json
import math
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from click.testing import CliRunner

from support.games import make_build, make_room, write_game
from support.tiled import BRICK, DIGGABLE, FLIPPED, ROWS, RUNNER, SIGN, map_files
from support.wire import Table
from tickroom import BuildError, TickroomError, Vec3
from tickroom.level import bake
from tickroom.testing import LocalRoom
from tickroom_cli.checking.advice import warnings_for
from tickroom_cli.main import main

LEVEL = 'level = "map.tmx"'
FORMS = [
    *((name, "csv", "") for name in ("map.tmx", "map.tmj", "map.json")),
    *((name, "base64", how) for name in ("map.tmx", "map.tmj") for how in ("", "zlib", "gzip", "zstd")),
    ("map.tmx", "xml", ""),
]


def written(folder, files):
    return write_game(folder, RUNNER, files=files) / next(iter(files))


def test_public_maps_give_their_expected_tiles(shared):
    public = shared / "tiled"
    expected = json.loads((public / "expected.json").read_text())
    assert len(expected) >= 8
    for name, facts in expected.items():
        done = CliRunner().invoke(main, ["bake", str(public / name), "--json"])
        if facts["orientation"] != "orthogonal":
            assert done.exit_code == 1 and "only orthogonal maps" in done.output
            continue
        assert done.exit_code == 0, done.output
        assert json.loads(done.stdout)["tiles"] == facts["tiles"]
        assert {key: int(tiles.sum()) for key, tiles in bake(public / name, root=public).tiles.items()} == facts[
            "gid_sums"
        ]


@pytest.mark.parametrize("chunk_at", [None, (-16, -3)])
@pytest.mark.parametrize(("name", "encoding", "compression"), FORMS)
def test_every_form_gives_the_same_map(tmp_path, name, encoding, compression, chunk_at):
    level = bake(written(tmp_path / "a", map_files(name, encoding, compression, chunk_at=chunk_at)))
    assert (level.tiles["ground"][-5:, :10] == np.array(ROWS[::-1]) % FLIPPED).all()
    assert (level.tiles["ground"].shape, level._map.origin) == (((8, 26), (-16, 0)) if chunk_at else ((5, 10), (0, 0)))
    assert not level.tiles["empty"].any()
    assert level.files == ("art/tiles.png",)
    plain = bake(written(tmp_path / "b", map_files()))
    assert repr(level._map.objects).replace(".0,", ",") == repr(plain._map.objects).replace(".0,", ",")


@pytest.mark.parametrize("name", ["map.tmx", "map.tmj"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, name, encoding):
    files = map_files(name)
    for path in (name, "art/tiles.tsx"):
        text = files[path].replace("\n", "\r\n").replace("art/", "art\\\\" if path == "map.tmj" else "art\\")
        files[path] = text.replace("UTF-8", encoding.removesuffix("-sig")).encode(encoding)
    assert bake(written(tmp_path, files))._map.tile_properties[SIGN] == {"text": "héllo"}


@pytest.mark.parametrize(
    ("old", "new", "code", "said"),
    [
        ("orthogonal", "isometric", "invalid_level", "orientation is 'isometric', and only orthogonal"),
        ("art/tiles.tsx", "gone.tsx", "level_missing", "Its tileset 'gone.tsx' does not exist"),
        ("art/tiles.tsx", "../outside.tsx", "level_outside", "Its tileset '../outside.tsx' lies outside"),
        ("art/sign.tx", "../outside.tsx", "level_outside", "Its template '../outside.tsx' lies outside"),
        ("art/sign.tx", "art/sign.tj", "invalid_level", "save the two alike"),
        ("</map>", "", "invalid_level", "not the XML or JSON that Tiled writes"),
        (">0,0,", ">0,", "invalid_level", "'ground' does not have the number of tiles"),
        (">0,0,", ">x,0,", "invalid_level", "It is damaged"),
        (">0,0,", ">70000,0,", "level_too_large", "a tile numbered 70,000"),
        ('name="empty" width="10"', 'name="empty" width="9000000"', "level_too_large", "9,000,000 by 5 tiles"),
        ('<group name="all"', '<group offsetx="3"', "invalid_level", "has solid tiles, so it cannot have an offset"),
    ],
)
def test_a_bad_map_gets_one_sentence(tmp_path, old, new, code, said):
    files = map_files()
    (tmp_path / "outside.tsx").write_text(files["art/tiles.tsx"])
    files["map.tmx"] = files["map.tmx"].replace(old, new)
    with pytest.raises(BuildError, match=said) as caught:
        bake(written(tmp_path / "game", files))
    assert (caught.value.code, caught.value.file) == (code, "map.tmx")


def test_baking_opens_no_image(tmp_path, monkeypatch):
    path, read = written(tmp_path, map_files()), []
    real = Path.open
    monkeypatch.setattr(Path, "open", lambda self, *more, **named: read.append(self.name) or real(self, *more, **named))
    bake(path)
    assert read == ["map.tmx", "tiles.tsx", "sign.tx"]


@pytest.mark.parametrize(
    ("old", "new", "marked", "sign", "brick"),
    [
        ("", "", {}, 0, 1),
        ("", "", {"solid_layers": ["ground"]}, 1, 1),
        ("", "", {"one_way_layers": ["all"]}, 2, 1),
        ('name="ground"', 'name="Collision"', {}, 1, 1),
        ("<data ", '<properties><property name="solid" type="bool" value="false"/></properties><data ', {}, 0, 0),
    ],
)
def test_what_is_solid(tmp_path, old, new, marked, sign, brick):
    files = map_files()
    files["map.tmx"] = files["map.tmx"].replace(old, new, 1)
    solids = bake(written(tmp_path, files), **marked)._map.solids(())
    assert (solids[1, 1], solids[0, 0], solids[0, 6]) == (sign, brick, 0)


@pytest.mark.parametrize("marked", ["solid_layers", "one_way_layers"])
def test_a_tile_that_is_not_solid_is_open_in_any_layer(tmp_path, marked):
    files = map_files()
    files["art/tiles.tsx"] = files["art/tiles.tsx"].replace('value="true"', 'value="false"', 1)
    solids = bake(written(tmp_path, files), **{marked: ["ground"]})._map.solids(())
    assert (solids[0, 0], bool(solids[1, 1])) == (0, True)


def test_the_bake_command_marks_the_layers_that_game_toml_names(tmp_path):
    def solid_cells(toml):
        path = write_game(tmp_path / str(len(toml)), RUNNER, toml, files=map_files()) / "map.tmx"
        return json.loads(CliRunner().invoke(main, ["bake", str(path), "--json"]).stdout)["solid"]

    marked = f'{LEVEL}\nsolid_layers = ["ground"]'
    assert solid_cells(marked) == LocalRoom(make_build(RUNNER, marked, map_files())).state.level.solids.count(1)
    assert solid_cells(marked) > solid_cells(LEVEL) == solid_cells(marked.replace("map.tmx", "another.tmx"))


def test_the_bake_command_names_an_image_that_is_missing(tmp_path):
    files = map_files()
    path = written(tmp_path, files)
    assert CliRunner().invoke(main, ["bake", str(path)]).stderr == ""
    image = tmp_path / next(name for name in files if name.endswith(".png"))
    image.unlink()
    baked = CliRunner().invoke(main, ["bake", str(path)])
    assert baked.exit_code == 0 and f"{image.name} is missing" in baked.stderr


@pytest.fixture(scope="module")
def stage():
    return make_build(RUNNER, LEVEL, map_files())


def test_check_warns_of_a_group_that_no_level_has():
    asking = """
    def look(room, level):
        room.level.objects("door"), room.level.objects("things"), room.level.spots("spawn"), level.objects()
        room.level.objects("doors")
        level.spots("Spawn")
        room.names("nobody")
    """
    files = map_files() | {"looking.py": dedent(asking), "draft.py": "not imported, and not Python"}
    warnings = warnings_for(make_build(dedent(RUNNER) + "import looking", LEVEL, files))
    assert [str(each).removesuffix(" [group_in_no_level]") for each in warnings] == [
        "looking.py:4: warning: No level has the group 'doors', so `objects` gives an empty list. Did you mean 'door'?",
        "looking.py:5: warning: No level has the group 'Spawn', so `spots` gives an empty list. Did you mean 'spawn'?",
    ]


def test_rules_read_objects_spots_and_properties_and_browsers_do_not(stage):
    level = LocalRoom(stage).state.level
    assert level.spots("spawn") == [Vec3(1.5, 2.5), Vec3(2.5, 2.5)]
    (door,), (sign,), (ramp,) = map(level.objects, ("door", "sign", "ramp"))
    assert (door.pos, door.width, door.height) == (Vec3(8.5, 2.0), 1.0, 2.0)
    assert door.properties == {"solid": True, "tint": "", "key": 1, "weight": 2.0, "lock.pins": 5}
    assert (sign.pos, sign.heading, sign.tile, sign.properties["text"]) == (Vec3(4.0, 2.5), -math.pi / 2, SIGN, "héllo")
    assert [ramp.contains(Vec3(x, 1.5)) for x in (4.5, 5.5, 6.5)] == [False, True, False]
    assert (len(level.objects("things")), level.properties, level.tile_properties(BRICK)) == (
        5,
        {"gravity": 30},
        {"solid": True},
    )
    assert level.layer("ground")[1, 1] == SIGN
    with pytest.raises(TypeError, match="of_layer"):
        level.layer("ground")[1, 1] = 0
    public = [stage.files[path] for path, file in stage.manifest["files"].items() if file["public"]]
    assert not any(b"pins" in data or b"door" in data for data in public)


def test_a_runner_meets_tiles_a_ramp_a_platform_and_a_door(stage):
    room = LocalRoom(stage)
    seat = room.join("ann")
    room.step(10)
    assert (seat.player.grounded, seat.player.pos.y) == (True, pytest.approx(1.45, abs=0.001))
    seat.send(x=1.0)
    room.step_until(lambda: seat.player.pos.x > 5.0)
    assert seat.player.pos.y == pytest.approx(1.45 + (seat.player.pos.x + 0.3 - 4.0) / 2, abs=0.005)
    seat.send(x=0.0, jump=True)
    room.step(20)
    assert seat.player.pos.y == pytest.approx(3.45, abs=0.001)
    assert room.edit(lambda state: state.ray(Vec3(7.0, 2.0), Vec3(1, 0), 9.0)).distance == pytest.approx(1.0)


def test_a_layer_that_is_a_field_is_dug_saved_and_carried_through_a_deploy():
    room = make_room(DIGGABLE, LEVEL, map_files())
    seat = room.join("ann")
    room.step(10)
    assert seat.player.grounded and not room.state.level.solids.count(1)
    room.edit(lambda state: state.ground.fill(0, 2, 0, 1, 1))
    room.restore(room.save())
    room.step(10)
    assert seat.player.pos.y < 0
    wider = map_files(rows=[[*row, BRICK] for row in ROWS])
    with pytest.raises(TickroomError, match="is now 11 by 5, and the room's is 10 by 5"):
        room.deploy(make_build(DIGGABLE, LEVEL, wider))
    migrate = "\ndef migrate(saved: Saved) -> None:\n    saved.fields.pop('ground', None)\n"
    room.deploy(make_build(DIGGABLE + migrate, f"{LEVEL}\nversion = 2", wider))
    assert (room.state.ground.width, room.state.ground[2, 0]) == (11, BRICK)


@pytest.mark.parametrize(
    ("rules", "toml", "said"),
    [
        (DIGGABLE.replace('("ground")', '("grund")'), LEVEL, "level 'main' has no tile layer 'grund'.*'ground'"),
        (RUNNER, f'{LEVEL}\nsolid_layers = ["Walls"]', "no layer 'Walls', which game.toml names"),
        (RUNNER, f'{LEVEL}\nsolid_layers = ["Ground"]', "names. It has: .*'ground'"),
        (RUNNER, 'solid_layers = ["Walls"]', "only a Tiled map has"),
    ],
    ids=["field", "setting", "near", "no map"],
)
def test_a_layer_that_is_not_there_is_named(rules, toml, said):
    with pytest.raises(BuildError, match=said):
        make_build(rules, toml, map_files())


def test_grids_follow_a_room_to_another_level():
    """A layer starts again from the new map, and any other grid keeps its cells."""
    rules = DIGGABLE.replace("    ground:", "    walls: Grid = Grid(20, 20, solid=[1])\n    ground:")
    wider = map_files("wider.tmj", rows=[[*row, BRICK] for row in ROWS])
    table = Table(make_build(rules, '[levels]\nfirst = "map.tmx"\nsecond = "wider.tmj"', map_files() | wider))
    ann = table.join("ann")
    table.edit(lambda room: [room.walls.fill(1, 15), room.ground.fill(0), room.level.change("second")])
    table.run(500)
    for _ in range(2):
        room, seen = table.sim.world.room, ann.session.snapshot.room
        assert (seen.ground.width, seen.ground[10, 4], seen.ground[0, 0], seen.walls[15, 9]) == (11, BRICK, BRICK, 1)
        rays = table.sim.run(lambda room=room: [room.ray(Vec3(0, y), Vec3(1, 0), 99.0).distance for y in (4.5, 9.5)])
        assert rays.value == pytest.approx([10, 15])
        table.edit(lambda room: room.ground.__setitem__((0, 1), 9))
        table.run(100)
        assert ann.session.snapshot.room.ground[0, 1] == 9
        table.fail_over()
        table.run(100)
