"""Events in order and once, commands at most once, and what a client is told when that cannot be kept."""

import random

import pytest

from support.games import make_build
from support.wire import Table
from tickroom import TickroomError, Vec3
from tickroom.bundle.game import load_game
from tickroom.sim.journal import Drop
from tickroom.wire import messages
from tickroom.wire.hub import REATTACH_MS, Send
from tickroom.wire.replica import Event, Snapshot
from tickroom.wire.session import Gap, Reply, Reset


def notes(peer):
    return [event.data.number for event in peer.of(Event) if event.name == "Note"]


def outcomes(peer):
    return [reply.error.code if reply.error else reply.value for reply in peer.of(Reply)]


def test_the_first_state_needs_no_word_from_the_client(walkers):
    peer = Table(walkers).join("ann", delay_ms=100)
    assert not peer.up.waiting
    happenings = [each for _, payload in peer.down.waiting for each in peer.session.receive(payload, 0)]
    assert [each.me.walked for each in happenings] == [0.0]


def test_nothing_of_a_step_leaves_before_its_commit(walkers):
    table = Table(walkers)
    ann, bob = table.join("ann"), table.join("bob")
    ann.session.command("add", {"amount": 5})
    table.deliver()
    entry = table.next_entry()
    outcome = table.sim.step(entry)
    table.hub.attach(bob.conn, bob.seat, bob.epoch)
    table.hub.receive(ann.conn, messages.Ping(7).to_bytes(), table.now_ms)
    assert table.hub.take_output() == [Send(ann.conn, bytes([messages.PONG, 7]))]
    table.hub.committed(entry, outcome)
    table.deliver()
    assert (outcomes(ann), bob.session.snapshot.entities[0].total) == ([5], 5)


@pytest.mark.parametrize("build", ["walkers", "turns"])
@pytest.mark.parametrize("seed", range(3))
def test_events_and_commands_survive_lost_sockets_and_failovers(request, build, seed):
    rng, table = random.Random(seed), Table(request.getfixturevalue(build))
    ann, bob = table.join("ann", delay_ms=70), table.join("bob", delay_ms=20)
    table.run(200)
    for number in range(60):
        ann.session.command("note", {"number": number})
        bob.session.command("add", {"amount": 1})
        table.run(rng.randrange(40, 200))
        roll = rng.random()
        if roll < 0.2:
            table.commit(table.next_entry(), send=False)  # committed, and never sent
            table.fail_over()
        elif roll < 0.5:
            table.connect(rng.choice([ann, bob]))
    table.run(5000)
    assert notes(ann) == notes(bob) == list(range(60))
    assert outcomes(bob) == list(range(1, 61))
    assert table.body(bob).total == 60
    for peer in (ann, bob):
        ticks = [each.tick for each in peer.of(Snapshot)]
        assert ticks == sorted(ticks)
        assert not peer.of(Gap | Reset)


def test_replies_and_refusals_are_typed(walkers):
    table = Table(walkers)
    ann = table.join("ann")
    for name, arguments in [("mirror", {"points": {3: Vec3(1, 2, 3)}}), ("add", {"amount": -1}), ("ad", {})]:
        ann.session.command(name, arguments)
    table.run(50)
    assert outcomes(ann) == [{3: Vec3(-1, -2, -3)}, "negative", "unknown_command"]
    assert ann.of(Reply)[0].value[3].z == -3


def asking(declared, value, name="ask"):
    return make_build(f"""
        class Asker(Player["Hall"]):
            @command
            def {name}(self) -> {declared}:
                return {value}

        class Hall(Room):
            def on_join(self, seat: Seat) -> Asker:
                return Asker()
        """)


@pytest.mark.parametrize(
    ("before", "ran", "in_python", "in_browser"),
    [
        (("int", "7"), False, Vec3(1, 2, 3), {"x": 1, "y": 2, "z": 3}),
        (("bytes", "b'old'"), False, Vec3(1, 2, 3), {"x": 1, "y": 2, "z": 3}),
        (("int", "7", "other"), False, Vec3(1, 2, 3), {"x": 1, "y": 2, "z": 3}),
        (("Vec3", "Vec3(4, 5, 6)"), True, Vec3(4, 5, 6), {"x": 4, "y": 5, "z": 6}),
        (("int", "7"), True, "reply_lost", "reply_lost"),
    ],
    ids=["was a number", "was bytes", "is new", "answered in the same type", "answered in another type"],
)
def test_a_reply_that_comes_after_a_deploy_has_the_new_builds_type(node, before, ran, in_python, in_browser):
    table = Table(asking(*before))
    page = node.page(table)
    ann = table.join("ann")
    table.join("bob", session=page)
    ann.session.command("ask", {})
    page.js("core.session.command('ask', {}).catch(({ code }) => code).then((reply) => (page.reply = reply))")
    if ran:
        table.deliver()
        table.commit(table.next_entry(), send=False)
    table.fail_over(game=load_game(asking("Vec3", "Vec3(1, 2, 3)")))
    table.run(200)
    assert (outcomes(ann), page.js("return page.reply"), page.uncaught) == ([in_python], in_browser, [])


@pytest.mark.parametrize("amount", [float("nan"), 2**70, object(), "x" * 20_000])
def test_a_command_that_cannot_be_sent_is_refused_by_the_client(walkers, amount):
    ann = Table(walkers).join("ann")
    with pytest.raises(TickroomError) as refusal:
        ann.session.command("add", {"amount": amount})
    assert refusal.value.code in ("invalid_arguments", "message_too_large")


def test_a_client_that_missed_too_much_is_told_of_the_gap(walkers):
    table = Table(walkers)
    ann, bob = table.join("ann"), table.join("bob", delay_ms=40)
    table.run(200)
    bob.session.command("add", {"amount": 1})
    table.run(50)
    table.drop(bob)
    for number in range(0, 5000, 100):
        ann.session.command("note", {"number": number, "times": 100})
        table.run(50)
    table.connect(bob)
    table.run(200)
    assert notes(ann) == list(range(5000))
    assert 0 < len(notes(bob)) < 5000
    assert notes(bob) == notes(ann)[-len(notes(bob)) :]
    assert isinstance(bob.of(Gap | Event)[0], Gap)
    assert (outcomes(bob), table.body(bob).total) == (["reply_lost"], 1)


def test_the_events_of_others_make_no_gap(walkers):
    table = Table(walkers)
    ann, bob = table.join("ann"), table.join("bob")
    for number in range(0, 5000, 100):
        ann.session.command("note", {"number": number, "times": 100, "aside": True})
        table.run(50)
    table.connect(bob)
    table.run(100)
    assert not bob.of(Gap | Event)


@pytest.mark.parametrize("build", ["walkers", "turns"])
def test_a_room_that_lost_writes_resets_its_clients(request, build):
    table = Table(request.getfixturevalue(build))
    ann = table.join("ann", delay_ms=10)
    table.run(100)
    save = table.sim.save()
    ann.session.command("note", {"number": 1, "times": 5})
    table.run(500)
    ann.session.command("add", {"amount": 1})
    table.fail_over(save)
    table.run(100)
    ann.session.command("note", {"number": 9})
    table.connect(ann)
    table.run(200)
    assert len(ann.of(Reset)) == 1
    assert outcomes(ann) == [None, "room_reset", None]
    assert notes(ann) == [1, 2, 3, 4, 5, 9]
    assert table.body(ann).total == 0


def test_losing_only_an_entry_between_ticks_is_a_reset_too(walkers):
    table = Table(walkers)
    ann = table.join("ann")
    save = table.sim.save()
    table.join("bob")
    table.peers.pop()
    table.fail_over(save)
    assert ann.of(Reset) == [Reset(0)]


def test_quarantine_drops_what_was_not_confirmed_and_hears_seats_singly(walkers):
    table = Table(walkers)
    ann, bob = table.join("ann", delay_ms=10), table.join("bob", delay_ms=10)
    table.run(50)
    poison = ann.session.command("add", {"amount": 666})
    ann.session.send({"fire": True})
    table.run(15)
    table.fail_over(quarantine=True)
    table.run(25)
    table.hub.receive(ann.conn, messages.CommandRequest(poison, "add", {"amount": 666}).to_bytes(), table.now_ms)
    for peer in (ann, bob):
        peer.session.command("add", {"amount": 1})
    table.run(300)
    assert (outcomes(ann), outcomes(bob), table.body(ann).shots) == (["input_dropped", 1], [1], 0)
    assert max(len(entry.arrivals) for entry in table.entries) == 1


@pytest.mark.parametrize("build", ["walkers", "turns"])
def test_a_seat_that_nobody_brings_back_after_a_takeover_is_dropped(request, build):
    table = Table(request.getfixturevalue(build))
    ann, bob = table.join("ann"), table.join("bob")
    table.fail_over(reattach=False)
    table.connect(bob, bob.epoch)
    table.run(REATTACH_MS - 100)
    assert table.body(ann).connected
    table.run(200)
    assert [each for entry in table.entries for each in entry.arrivals if isinstance(each, Drop)] == [Drop(ann.seat, 1)]
    assert [each.connected for each in bob.session.snapshot.entities] == [False, True]


def test_one_seat_has_one_socket(walkers):
    table = Table(walkers)
    first, second = table.join("ann"), table.join("ann")
    table.hub.attach(99, first.seat, first.epoch)  # a slow gateway brings the older socket back
    assert [(each.conn, each.code) for each in table.hub.take_output()] == [(99, "superseded")]
    table.run(100)
    assert (first.closed.code, second.closed, table.body(second).connected) == ("superseded", None, True)


def test_leaving_frees_the_seat(turns):
    table = Table(turns)
    ann = table.join("ann")
    ann.session.leave()
    table.run(1)
    assert (ann.closed.code, dict(table.sim.seats), table.hub.due_ms) == ("left", {}, None)


def test_a_client_that_has_fallen_behind_still_hears_who_won():
    rules = """
    class Won(Event):
        by: int

    class Runner(Player["Race"]):
        @command
        def win(self) -> None:
            self.room.winner = self.name
            self.room.emit(Won(by=self.id))
            self.room.end()

    class Race(Room):
        winner: str = ""
        clock: float = 0.0
        wind: Vec3 = Vec3()
        laps: list[int] = []
        bests: dict[int, float] = {}

        def on_join(self, seat: Seat) -> Runner:
            return Runner()

        def tick(self) -> None:
            self.clock += 0.05
            self.wind += Vec3(0.1, -0.3, 0.0)
            self.laps.append(self.ticks)
            self.bests[self.ticks % 3] = self.clock
    """
    table = Table(make_build(rules))
    ann, bob = table.join("ann", options={"name": "Ann"}), table.join("bob")
    table.run(100)
    bob.up.stalled_until_ms = table.now_ms + 10_000
    table.run(3000)
    behind = bob.session.snapshot.tick
    assert behind < ann.session.snapshot.tick - 10
    ann.session.command("win", {})
    table.run(50)
    assert vars(bob.session.snapshot.room) == vars(ann.session.snapshot.room)
    assert [event.name for event in bob.of(Event)] == ["Won"]
    assert (bob.session.snapshot.room.winner, bob.closed.code) == ("Ann", "room_ended")


def test_a_room_that_ends_still_says_who_won(walkers):
    table = Table(walkers)
    ann, bob = table.join("ann", options={"name": "Ann"}), table.join("bob")
    ann.session.command("win", {})
    table.run(50)
    assert (bob.session.snapshot.room.text, notes(bob), bob.closed.code) == ("Ann", [-1], "room_ended")
    assert outcomes(ann) == [None]
