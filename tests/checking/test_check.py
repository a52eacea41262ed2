import json
import subprocess
import sys
from random import Random

import pytest
from click.testing import CliRunner

from support.games import line_with, write_game
from tickroom.starters import STARTERS
from tickroom_cli.checking.guesses import guess
from tickroom_cli.checking.script import Script, Step
from tickroom_cli.main import main

RULES = """
import datetime, random, time
SEEN = []

class Controls(Input):
    x: Axis

class Wall(Entity):
    collider = Collider(Box(Vec3(1.0, 50.0, 50.0)))

class Person(Player["Hall", Controls]):
    score: int = 0
    word: str = ""
    tally: dict[str, list[int]] = field({"a": []})

    @predicted
    def move(self, ctx: Move) -> None:  # move
        ctx.sweep(self, Vec3(0.2 + self.input.x * 0.1, 0.0, 0.0), radius=0.3, height=1.0)

    def tick(self, room: "Hall") -> None:
        self.score += 1
        TICK

    @command
    def pick(self, number: Annotated[int, Range(0, 1)]) -> None:
        COMMAND

class Hall(Room):
    notes: str = ""
    secrets: str = field("", visible="server")

    def on_create(self) -> None:
        self.spawn(Wall(pos=Vec3(3.0, 0.0, 0.0)))
        CREATE

    def on_join(self, seat: Seat) -> Person:
        return Person()

    def sees(self, viewer: Person | None, entity: Entity) -> bool:
        return SEES
"""


def tickroom(*args):
    return CliRunner().invoke(main, [str(each) for each in args], catch_exceptions=False)


def check(folder, ticks, toml="", **changes):
    rules = RULES
    for mark, text in ({"TICK": "pass", "COMMAND": "pass", "CREATE": "pass", "SEES": "True"} | changes).items():
        rules = rules.replace(mark, text)
    write_game(folder, rules, f"seats = 2\n{toml}")
    result = tickroom("check", folder, "--json", "--ticks", ticks)
    (room,) = json.loads(result.stdout)["rooms"]
    assert result.exit_code == bool(room["problems"])
    return rules, room


def test_what_the_rules_print_stays_out_of_the_json(tmp_path):
    write_game(tmp_path, DUEL + "print('loading')")
    result = tickroom("types", tmp_path, "--out", tmp_path / "game.ts", "--json")
    assert json.loads(result.stdout)["changed"] and "loading" in result.stderr


def test_spectators_commands_are_tried_too(tmp_path):
    cheer = "pass\n\n    @spectator_command\n    def cheer(self, seat: Seat) -> None:\n        self.notes = str(1 // 0)"
    rules, room = check(tmp_path, 5, CREATE=cheer)
    assert [(each["code"], each["line"]) for each in room["problems"]] == [("rules_error", line_with(rules, "1 // 0"))]


DUEL = """
class Duellist(Player["Ring"]):
    side: int = 0

class Ring(Room):
    def on_join(self, seat: Seat) -> Duellist:
        if seat.match is None:
            raise Refuse("ranked_only", "Use the queue.")
        return Duellist(side=seat.match.team)

    def tick(self) -> None:
        if sorted(each.side for each in self.players) == [0, 0, 1, 1]:
            FULL
"""


@pytest.mark.parametrize(
    ("old", "new", "seated", "codes"),
    [
        pytest.param("FULL", "pass", 4, [], id="only the queue may enter", marks=pytest.mark.long),
        pytest.param("FULL", "self.log(str(1 // 0))", 4, ["rules_error"], id="a fault that only a match reaches"),
        pytest.param("is None:", "or True:", 0, ["nobody_joined"], id="nobody may enter", marks=pytest.mark.long),
    ],
)
def test_a_kind_with_a_queue_is_also_played_as_a_full_match(tmp_path, old, new, seated, codes):
    write_game(tmp_path, DUEL.replace(old, new), "[queues.pairs]\nteam_size = 2")
    result = tickroom("check", tmp_path, "--json", "--ticks", 6, "--players", 1)
    rooms = json.loads(result.stdout)["rooms"]
    found = [(room["queue"], room["players"], [each["code"] for each in room["problems"]]) for room in rooms]
    assert found == [(None, 0, []), ("pairs", seated, codes)]
    assert result.exit_code == len(codes)


CELL = """
from tickroom.grid import Grid

class Controls(Input):
    x: Axis
    y: Axis

class Prisoner(Player["Cell", Controls]):
    @predicted
    def move(self, ctx: Move) -> None:
        ctx.slide(self, Vec3(self.input.x, self.input.y), width=0.9, height=0.9)

class Cell(Room):
    tiles: Grid = Grid(4, 3, solid=[1], fill=1)

    def on_create(self) -> None:
        self.tiles[1, 1] = 0

    def on_join(self, seat: Seat) -> Prisoner:
        return Prisoner(pos=self.tiles.centre(1, 1))

    def tick(self) -> None:
        self.tiles[2, 1] = self.ticks // 5 % 2
"""


def test_a_move_that_meets_cells_is_predicted_rightly_while_they_change(tmp_path):
    write_game(tmp_path, CELL, "seats = 2")
    (room,) = json.loads(tickroom("check", tmp_path, "--json", "--ticks", 30).stdout)["rooms"]
    assert room["problems"] == []


def test_a_sound_game_passes_and_its_figures_are_given(tmp_path):
    _, room = check(tmp_path, 60, TICK="if room.ticks == 30: self.pos = Vec3()")
    assert (room["problems"], room["players"], room["ticks"]) == ([], 2, 60)
    assert 0 < room["peak_handler_units"] <= room["peak_tick_units"]
    assert 0 < room["save_bytes"] < 2000
    assert 0 < room["bytes_per_player_s"] < 5000


@pytest.mark.parametrize("ticks", [30, pytest.param(60, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    ("changes", "code", "blamed"),
    [
        ({"TICK": "SEEN.append(1); self.word = str(len(SEEN))"}, "undeclared_state", "SEEN.append"),
        ({"TICK": "SEEN.append(1); self.tally['a'].append(len(SEEN))"}, "undeclared_state", "SEEN.append"),
        ({"TICK": "self.word = ''.join({'a', 'b', 'c', 'd'})"}, "nondeterminism", ".join("),
        ({"TICK": "self.score = int(time.time() > 0)"}, "nondeterminism", "time.time"),
        ({"TICK": "self.score = datetime.datetime.now().year"}, "nondeterminism", ".now()"),
        ({"CREATE": "self.locked = random.randint(0, 0) > 0"}, "nondeterminism", "randint"),
        ({"TICK": "self.pos += Vec3(0.0, 0.1, 0.0)"}, "misprediction", "self.pos +="),
        ({"SEES": "not isinstance(entity, Wall)"}, "misprediction", "# move"),
        ({"TICK": "while room.ticks == 9: pass"}, "over_budget", "while room"),
        ({"COMMAND": "self.score //= number"}, "rules_error", "//= number"),
        ({"CREATE": "self.notes = 'n' * 140_000"}, "frame_too_large", "notes: str"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_kind_of_mistake_fails_with_its_line(tmp_path, changes, code, blamed, ticks):
    rules, room = check(tmp_path, ticks, **changes)
    found = [(each["code"], each["file"], each["line"]) for each in room["problems"]]
    assert found == [(code, "rules.py", line_with(rules, blamed))]


def test_rooms_that_share_an_actor_are_played_in_turn(tmp_path):
    # Any restore fills this cache again, and rightly. Only a neighbour fills it wrongly.
    cached = {"CREATE": "self.notes = str(self.random.random())"}
    cached["TICK"] = "SEEN or SEEN.append(room.notes); self.word = SEEN[0]"
    rules, room = check(tmp_path, 3, "rooms_per_actor = 2", **cached)
    assert [(each["code"], each["line"]) for each in room["problems"]] == [
        ("shared_state", line_with(rules, "SEEN[0]"))
    ]


def test_an_oversized_save_names_its_largest_field(tmp_path):
    noise = "__import__('base64').b85encode(random.Random(1).randbytes(1_100_000)).decode()"
    rules = RULES.replace("CREATE", f"self.secrets = {noise}").replace("SEES", "True")
    rules = rules.replace("TICK", "pass").replace("COMMAND", "pass")
    result = tickroom("check", write_game(tmp_path, rules, "seats = 1"), "--ticks", 1)
    assert result.exit_code == 1
    assert f"rules.py:{line_with(rules, 'secrets: str')}: A save takes" in result.stdout


@pytest.mark.parametrize(("players", "ticks"), [(2, 20), pytest.param(8, 100, marks=pytest.mark.long)])
@pytest.mark.parametrize("starter", STARTERS)
def test_a_new_game_passes_its_own_test_and_the_check(tmp_path, starter, players, ticks):
    folder = tmp_path / 'My "Game" 2'
    assert json.loads(tickroom("new", folder, "--from", starter, "--json").stdout)["game"] == "my-game-2"
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True)
    assert tested.returncode == 0, tested.stdout
    checked = tickroom("check", folder, "--players", players, "--ticks", ticks)
    assert (checked.exit_code, checked.stdout.splitlines()[-1]) == (0, "my-game-2 passes.")
    assert tickroom("new", folder).exit_code == 1


def test_a_script_is_read_while_it_is_written_and_ends_before_a_step_that_was_cut_short(tmp_path):
    script, steps = Script(None, tmp_path), [Step(bytes(number), b"hash", []) for number in range(3)]
    reading = script.steps()
    for step in steps[:2]:
        script.add(step)
        assert next(reading) == step
    script.add(steps[2])
    (tmp_path / "steps").write_bytes((tmp_path / "steps").read_bytes()[:-1])
    script.end()
    assert (list(reading), list(script.steps())) == ([], steps[:2])


def test_a_room_that_cannot_be_created_ends_the_check_with_its_cause(tmp_path):
    rules = RULES.replace("CREATE", "1 // 0").replace("TICK", "pass").replace("COMMAND", "pass").replace("SEES", "True")
    result = tickroom("check", write_game(tmp_path, rules))
    assert result.exit_code == 1 and "ZeroDivisionError" in result.output


def test_bots_send_valid_numbers_for_a_range_with_an_open_end():
    rng = Random(0)
    whole = [guess({"t": "int", "min": 1, "max": 2**63 - 1}, rng) for _ in range(50)]
    real = [guess({"t": "float", "min": -sys.float_info.max, "max": sys.float_info.max}, rng) for _ in range(50)]
    assert min(whole) >= 1
    assert max(map(abs, whole + real)) <= 2**53


def test_it_shows_progress_and_every_step_finds_what_lives_for_one_tick(tmp_path, monkeypatch):
    monkeypatch.setattr("tickroom_cli.checking.runner.PROGRESS_EVERY_S", 0.05)
    brief = "self.score += room.ticks == 14 and 13 in SEEN; SEEN.append(room.ticks)"
    rules = RULES.replace("TICK", brief).replace("CREATE", "pass").replace("COMMAND", "pass").replace("SEES", "True")
    result = tickroom("check", write_game(tmp_path, rules), "--ticks", 16, "--players", 1, "--every-step")
    assert f"rules.py:{line_with(rules, brief)}: " in result.stdout and "[undeclared_state]" in result.stdout
    assert "  playing: " in result.stderr and "  replaying with restores: " in result.stderr
