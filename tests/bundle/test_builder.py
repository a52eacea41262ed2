import gc
import io
import subprocess
import sys
import zipfile
from textwrap import dedent

import pytest

from support.games import line_with, make_build, make_room, write_game
from tickroom import BuildError, TickroomError, Vec3
from tickroom.bundle.build import Build
from tickroom.bundle.builder import build_game
from tickroom.starters import starter_folder
from tickroom.testing import LocalRoom

RULES = """
class Controls(Input):
    jump: Press

class Tuning(Tunables):
    speed: float = 1.0

class Person(Player["Hall", Controls]):
    score: int = 0

class Hall(Room):
    def on_join(self, seat: Seat) -> Person:
        return Person()
"""


def error_of(rules=RULES, toml="", files=None):
    with pytest.raises(BuildError) as caught:
        make_build(rules, toml, files)
    return caught.value


@pytest.mark.parametrize(
    ("toml", "says"),
    [
        ("tickhz = 20", "tickhz is not a known key. Did you mean 'tick_hz'?"),
        ("Seats = 2", "Did you mean 'seats'?"),
        ('seats = "8"', "seats must be a whole number from 1 to 1024, not '8'"),
        ("seats = true", "seats must be a whole number"),
        ("tick_hz = 20.5", "tick_hz must be a whole number"),
        ("grace_s = nan", "grace_s must be a number"),
        ("bots = 5", "bots must be a whole number from 0 to 4"),
        ('id = "My Game"', "id needs a name"),
        ('named_rooms = "anybody"', "Did you mean 'anyone'?"),
        ("title = “Arena”", "There is a left double quotation mark there"),
        ("title = Arena", "not valid TOML"),
        ('level = "../level.glb"', "outside the game's folder"),
        ('level = "/etc/hostname"', "outside the game's folder"),
        ('level = "level.glb"', "which is missing"),
        ('match_by = ["lokced"]', "Did you mean 'locked'?"),
        ('class = "Hal"', "Did you mean 'Hall'?"),
        ("[tunables]\nsped = 2", "tunables.sped is not a known key. Did you mean 'speed'?"),
        ('[tunables]\nspeed = "fast"', "expected a number"),
        ("[queues.duel]\ngrace_s = 60", "To set the game's own `grace_s`, move the line above"),
        ("[tunables]\nreplay_days = 7", "To set the game's own `replay_days`, move the line above"),
        ('[kinds.a]\nclass = "Hall"\nversion = 2', "To set the game's own `version`, move the line above"),
        ("[budget]\nhandlers = 500", "Did you mean 'handler'?"),
        ('[controls]\njumps = "Space"', "Did you mean 'jump'?"),
        ('[controls]\njump = "space"', "must name buttons"),
        ('[[shapes]]\nshape = "box"\nsize = [1, 0, 1]', "must be above 0"),
        ('[[shapes]]\nshape = "capsule"\nradius = 1\nheight = 1', "twice the radius"),
        ("[spots]\nspawn = [1, 2]", "three numbers"),
        ("[spots]\nspawn = [1, 2, nan]", "three numbers"),
        pytest.param(f"[spots]\nspawn = [1, 2, {10**400}]", "three numbers", id="too large for a float"),
        ('[kinds.a]\nclass = "Hall"\nseets = 1', "kinds.a.seets is not a known key. Did you mean 'seats'?"),
    ],
)
def test_a_mistake_in_game_toml_names_its_line(tmp_path, toml, says):
    with pytest.raises(BuildError) as caught:
        build_game(write_game(tmp_path, RULES, toml))
    assert says in caught.value.message
    assert (caught.value.file, caught.value.line) == (
        "game.toml",
        len((tmp_path / "game.toml").read_text().split("\n")),
    )


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("from tickroom import Grid", "tickroom has no 'Grid'. Write `from tickroom.grid import Grid`."),
        ("from tickroom import report_match", "Write `from tickroom.ranking import report_match`."),
        ("from tickroom.grid import GridNavigation", "Write `from tickroom.navigation import GridNavigation`."),
        ("from tickroom.math import Vec3", "Write `from tickroom import Vec3`."),
        ("from tickroom import Vector3", "Did you mean 'Vec3'?"),
        ("from json import Grid", "ImportError: cannot import name 'Grid' from 'json'"),
    ],
)
def test_a_wrong_import_is_told_the_right_one(line, says):
    assert says in error_of(f"{RULES}\n{line}").message


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("predicted(share=True)", "predicted has no argument 'share'. Did you mean 'shared'?"),
        ("field(0, visibility='owner')", "field has no argument 'visibility'. Did you mean 'visible'?"),
        ("from tickroom.navigation import *; GridNavigation(radus=1)", "no argument 'radus'. Did you mean 'radius'?"),
        ("from tickroom.grid import *; Grid.of_layer(nme='a')", "Grid.of_layer has no argument 'nme'."),
        ("def mine(size): ...\nmine(sise=1)", "TypeError: mine() got an unexpected keyword argument 'sise'"),
    ],
)
def test_a_misspelt_argument_is_told_the_right_one(line, says):
    assert says in error_of(f"{RULES}\n{line}").message


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("tags: frozenset[str] = frozenset()", "frozenset cannot be saved"),
        ("tags: set[list[str]] = field(set())", "a set's member cannot change"),
        ("tags: tuple[str, list[str]] = field(('', []))", "a tuple cannot change"),
        ("tags: tuple[int, Entity] | None = None", "write `Entity | None`"),
        ("tags: dict[tuple[Entity | None], int] = field({})", "a dict's key cannot change"),
        ("tags: list = field([])", "list cannot be saved"),
        ("spot: tuple = ()", "Say what it holds"),
        ("tags: set[str] = field({})", "such as set"),
        ("either: int | str = 1", "a union cannot be saved"),
        ("tag: __import__('typing').NamedTuple('Tag', []) | None = None", "derives from Record"),
        ("tags: dict[float, int] = field({})", "keys must be str, int, an Enum"),
        ("rival: 'Person' = None", "write `Person | None`"),
        ("rival: 'Persn | None' = None", "'Persn' is not defined"),
        ("lives: int = 0.5", "expected a whole number"),
        ("kind: str = ''", "snapshots use this name"),
        ("pal: 'Person | None' = field(None, character=True)", "cannot refer to an entity"),
        ("lives: int = field(0, visible='me')", "must be one of all, owner, team, server"),
        ("lives: int = undefined", "NameError"),
        ("lives: int = = 1", "SyntaxError"),
        ("def move(self, ctx: Move) -> None: pass", "needs @predicted"),
        ("async def tick(self, room) -> None: pass", "cannot be async"),
        ("pay = command(lambda self, amount: None)", "with a type annotation"),
        ("map = derived('scor')(lambda self: 1)", "Did you mean 'score'?"),
    ],
)
def test_a_mistake_in_the_rules_names_its_line(line, says):
    rules = RULES.replace("score: int = 0", f"score: int = 0\n    {line}")
    error = error_of(rules)
    assert says in error.message
    assert (error.file, error.line) == ("rules.py", line_with(rules, line))


def test_a_misspelt_hook_and_a_missing_room_are_errors():
    assert "Did you mean 'on_leave'?" in error_of(RULES + "    def on_leve(self, player): pass\n").message
    assert "derives from Room" in error_of("\n").message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_build(tmp_path, encoding):
    expected = build_game(write_game(tmp_path, RULES, 'title = "Café"'))
    for name in ("game.toml", "rules.py"):
        (tmp_path / name).write_bytes((tmp_path / name).read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert build_game(tmp_path).id == expected.id


def test_a_build_holds_only_the_games_files_and_shows_only_its_assets():
    names = (".env", "notes.txt", "test_game.py", "env/pyvenv.cfg", "env/a.py", "data/a.txt", "assets/a.png", "view.js")
    files = make_build(RULES, files=dict.fromkeys(names, "")).manifest["files"]
    assert {path: each["public"] for path, each in files.items()} == {
        "rules.py": False,
        "data/a.txt": False,
        "assets/a.png": True,
        "view.js": True,
    }


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    (tmp_path / "private.txt").write_text("mine")
    game = write_game(tmp_path / "game", RULES, files={"assets/a.txt": ""})
    (game / "assets/link.txt").symlink_to(tmp_path / "private.txt")
    with pytest.raises(BuildError, match="outside the game's folder"):
        build_game(game)


def test_modules_import_each_other_and_two_builds_do_not_mix():
    rules = RULES + dedent("""
        import prices, shop.stock
        from . import prices as again
        from shop.stock import COUNT
    """)
    files = {"shop/stock.py": "from ..prices import PRICE\nCOUNT = PRICE * 2"}
    rooms = [make_room(rules, files=files | {"prices.py": f"PRICE = {price}"}) for price in (1, 5)]
    assert [(each.rules.again.PRICE, each.rules.shop.stock.COUNT) for each in rooms] == [(1, 2), (5, 10)]
    assert "prices" not in sys.modules
    package = rooms[0].rules.__name__
    del rooms
    gc.collect()
    assert package not in sys.modules


def test_kinds_have_their_own_class_seats_and_levels_and_share_characters():
    rules = RULES.replace("score: int = 0", "score: int = field(0, character=True)") + dedent("""
        class Diver(Player["Pool"]):
            score: int = field(0, character=True)

        class Pool(Room):
            def on_join(self, seat: Seat) -> Diver:
                return Diver(pos=self.level.spot("spawn"))
    """)
    toml = """
        [kinds.hall]
        class = "Hall"
        [kinds.pool]
        class = "Pool"
        seats = 2
        tick_hz = 0
        levels.deep.spots = {spawn.10 = [9, 9, 9], spawn.2 = [0, 0, -5]}
        levels.shallow.spots = {spawn = [0, 0, -1]}
    """
    build = make_build(rules, toml)
    kinds = build.manifest["kinds"]
    assert [(each["seats"], [entity["name"] for entity in each["schema"]["entities"]]) for each in kinds.values()] == [
        (4, ["Person"]),
        (2, ["Diver"]),
    ]
    assert LocalRoom(build, kind="pool").join("a").player.pos == Vec3(0, 0, -5)
    assert LocalRoom(build, kind="pool", options={"level": "shallow"}).join("a").player.pos == Vec3(0, 0, -1)
    retyped = rules.replace('["Pool"]):\n    score: int', '["Pool"]):\n    score: float')
    assert "another type" in error_of(retyped, toml).message


def test_an_archive_is_the_same_build_and_a_changed_one_is_refused():
    build = make_build(RULES)
    assert Build.from_bytes(build.to_bytes()) == build
    forged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(build.to_bytes())) as source, zipfile.ZipFile(forged, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"return Person", b"return None"))
    for data in (forged.getvalue(), build.to_bytes()[:-30], b""):
        with pytest.raises(TickroomError, match="The build cannot be read"):
            Build.from_bytes(data)


def run_python(program, seed):
    environment = {"PYTHONHASHSEED": str(seed)}
    return subprocess.run([sys.executable, "-c", program], env=environment, check=True, capture_output=True).stdout


def test_arena_builds_to_the_same_id_in_any_process():
    folder = starter_folder("arena")
    program = f"from tickroom.bundle.builder import build_game; print(build_game({str(folder)!r}).id, end='')"
    assert run_python(program, 5).decode() == build_game(folder).id


def test_a_game_with_no_level_and_no_kernel_loads_no_engine():
    program = f"""if True:
        import sys
        from tickroom.testing import LocalRoom
        LocalRoom({str(starter_folder("quiz"))!r}).join("ann").command("start")
        print(sorted({{"wasmtime", "pybullet", "numpy", "pygltflib", "ray", "redis"}} & set(sys.modules)), end="")
    """
    assert run_python(program, 0) == b"[]"
