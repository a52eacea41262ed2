"""`tickroom drill` as a studio runs it, on the stack that it starts."""

import json
import os
import signal
import tempfile

import psutil
import pytest

from support.games import line_with, write_game
from support.loadtests import QUEUES, queue_only
from support.servers import RedisServer, wait_until
from support.stacks import Service, tickroom
from tickroom_cli.drilling.faults import FAULTS
from tickroom_cli.drilling.parts import send

RULES = """
import random

SEEN = []

class Guest(Player):
    visits: int = field(0, character=True)

    @command
    def visit(self) -> None:
        self.visits += 1

class Honest(Room):
    def on_join(self, seat: Seat) -> Guest:
        if seat.claims.get("tier") != "gold":
            raise Refuse("members_only", "Only members may enter.")
        return Guest()

class Dice(Honest):
    roll: float = 0.0

    def tick(self) -> None:
        self.roll = random.random()

class Hoarder(Honest):
    count: int = 0

    def tick(self) -> None:
        SEEN.append(1)
        self.count = len(SEEN)
"""
HONEST = 'guests = false\n[kinds.honest]\nclass = "Honest"\ntick_hz = 0\n'
KINDS = HONEST + '[kinds.dice]\nclass = "Dice"\n[kinds.hoarder]\nclass = "Hoarder"\n'


@pytest.fixture
def scratch():
    """The drill's TMPDIR, which is short enough for Ray's sockets."""
    with tempfile.TemporaryDirectory() as folder:
        yield folder


def processes_in(scratch):
    """Orphans too: all that a drill starts inherits a TMPDIR inside its own."""
    found = psutil.process_iter(["environ", "name", "status"])
    return [each for each in found if (each.info["environ"] or {}).get("TMPDIR", "").startswith(scratch)]


@pytest.fixture
def drill(tmp_path, scratch):
    """Starts one. Once it has ended, nothing of it may be left."""
    started = []

    def start(*arguments, **variables):
        started.append(Service(tmp_path / "drill.log", "drill", *arguments, TMPDIR=scratch, **variables).start())
        return started[-1]

    yield start
    left, files = processes_in(scratch), os.listdir(scratch)
    send(left, signal.SIGKILL)
    for service in started:
        service.close()
    assert (left, files) == ([], [])


def report_of(service, status, timeout=280):
    assert service.process.wait(timeout) == status, service.output
    assert "Traceback" not in service.output
    return json.loads(service.output[service.output.index("{\n") :])


@pytest.mark.long
def test_rules_that_cannot_be_restored_fail_at_their_line_and_an_honest_room_beside_them_does_not(drill, tmp_path):
    game, kept = write_game(tmp_path / "game", RULES, KINDS), tmp_path / "kept"
    flags = ("--fault", "kill-actor", "--players", 1, "--play", 0, "--claims", '{"tier": "gold"}', "--keep", kept)
    with RedisServer(tmp_path) as deployed:
        report = report_of(drill(game, *flags, "--json", TICKROOM_REDIS_URL=deployed.url), 1)
        assert deployed.client.info()["total_connections_received"] == 1  # this test's own

    broken = [each for row in report["faults"] for each in row["broken"]]
    diverged = [each["message"] for each in broken if each["code"] == "replay_diverged"]
    dice, hoarder = line_with(RULES, "random.random()"), line_with(RULES, "len(SEEN)")
    assert any(f"rules.py:{dice}: random() answers differently" in each for each in diverged), broken
    assert any(f"rules.py:{hoarder}: Hoarder.count differs after a restore" in each for each in diverged), broken
    assert not any("kind honest" in each["message"] for each in broken)
    _, killed = report["faults"]
    assert (killed["fault"], killed["target"]) == ("kill-actor", "dice, hoarder, honest")
    assert "room_set_aside" in {each["code"] for each in killed["broken"]}
    assert killed["recovery_s"] > 0
    assert (report["ok"], report["checked"]["rooms"]) == (False, len(list(kept.glob("*.replay"))) - len(diverged))
    assert report["checked"]["commands"] >= 2 and (kept / "node-a.log").exists()


@pytest.mark.long
def test_ctrl_c_while_the_stack_starts_leaves_nothing(drill, scratch):
    service = drill("quiz")
    wait_until(lambda: any(each.info["name"] == "gcs_server" for each in processes_in(scratch)), "Ray's head", 120)
    assert service.interrupt() == 1
    assert "[interrupted]" in service.output


@pytest.mark.long
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_a_node_is_frozen_leaves_nothing(drill, scratch, ending):
    service = drill("quiz", "--fault", "freeze-node", "--json").until_said("freeze-node: ", 240)
    assert any(each.info["status"] == psutil.STATUS_STOPPED for each in processes_in(scratch))
    service.process.send_signal(ending)
    assert report_of(service, 1)["error"]["code"] == "interrupted"


@pytest.mark.long
def test_a_game_that_lets_no_bot_in_says_why(drill, tmp_path):
    error = report_of(drill(write_game(tmp_path / "game", RULES, HONEST), "--json"), 1)["error"]
    assert error["code"] == "nobody_joined" and "Only members may enter." in error["message"]


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("ticks", "faults"), [(100_000, ["kill-actor", "full-cluster"]), (100, ["kill-gateway", "kill-redis"])]
)
def test_a_queue_only_game_passes_whether_or_not_its_matches_end_meanwhile(drill, tmp_path, ticks, faults):
    game = write_game(tmp_path / "game", queue_only(ticks), QUEUES)
    report = report_of(drill(game, "--queue", "ranked", *(f"--fault={each}" for each in faults), "--json"), 0, 840)
    assert len(report["faults"]) == 3 and report["notes"] == []
    for row in report["faults"]:
        assert (row["lost_ticks"], row["dropped_seats"], row["broken"]) == (0, 0, []), row
    assert report["checked"]["rooms"] >= 2 + 3  # the residents' matches, and the newcomers' at each fault
    assert all(report["checked"][name] for name in ("frames", "commands", "leases"))


@pytest.mark.long
def test_a_queue_that_seats_no_newcomer_fails_the_drill(drill, tmp_path):
    rules = queue_only(100_000).replace("seat.match is None", 'int(str(seat.claims["sub"]).removeprefix("bot-")) >= 4')
    flags = ("--queue", "ranked", "--fault", "kill-actor", "--patience", 15, "--json")
    (calm,) = report_of(drill(write_game(tmp_path / "game", rules, QUEUES), *flags), 1)["faults"]
    (finding,) = calm["broken"]
    assert finding["code"] == "not_recovered" and "the queue ranked to seat a newcomer" in finding["message"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        ([], "nobody_joined", "give --queue lopsided or --queue ranked."),
        (["--queue", "lopsided", "--patience", 15], "nobody_joined", "got all its players: That team is closed."),
        (["--queue", "rankd"], "queue_not_found", "Did you mean 'ranked'?"),
    ],
)
def test_a_queue_only_game_in_which_no_match_begins_says_why(drill, tmp_path, flags, code, said):
    error = report_of(drill(write_game(tmp_path / "game", queue_only(100), QUEUES), *flags, "--json"), 1)["error"]
    assert error["code"] == code and said in error["message"]


@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize("starter", ["arena", "quiz", "town"])
def test_a_starter_passes_every_fault(drill, starter):
    report = report_of(drill(starter, "--json"), 0, 840)
    assert sorted(row["fault"] for row in report["faults"]) == sorted(FAULTS)
    for row in report["faults"]:
        assert (row["lost_ticks"], row["dropped_seats"], row["broken"]) == (0, 0, []), row
        assert row["recovery_s"] and bool(row["reconnects"]) == FAULTS[row["fault"]].closes_sockets, row
    assert all(report["checked"][name] for name in ("rooms", "entries", "frames", "commands", "leases"))


@pytest.mark.parametrize(
    ("arguments", "said"), [(["arnea"], "neither a folder nor a starter"), (["quiz", "--options", "[]"], "JSON object")]
)
def test_bad_arguments_are_refused(arguments, said):
    refused = tickroom("drill", *arguments)
    assert (refused.returncode, said in refused.stderr) == (2, True)
