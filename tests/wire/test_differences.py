"""What protocol 2 sends for a change, and what both clients make of it."""

import json
import random
import struct
from base64 import b64encode
from unittest.mock import Mock

from support.games import make_build
from support.wire import Table
from tickroom import Quat, TickroomError, Vec3
from tickroom.physics.soft import read_outline
from tickroom.wire.patches import Run, aligned
from tickroom.wire.replica import Replica

RULES = """
class Row(Record):
    name: str
    count: int = 0
    tags: list[str] = field([])

class Dot(Entity):
    turned: Quat = Quat(0, 0, 0, 1)

class Clerk(Player["Office"]):
    @command
    def ranking(self) -> dict[int, str]:
        return {9: 'a":', 2: "b", 5: "c"}

class Office(Room):
    rows: list[Row] = field([])
    tiles: list[int] = field([])
    turns: dict[int, Row] = field({})
    depths: dict[tuple[float, float], int] = field({})

    def on_create(self) -> None:
        self.rows = [Row(name=f"the row with the number {number}", count=number) for number in range(10_000)]
        self.tiles = [number * number % 3 for number in range(5000)]
        self.turns = {key: Row(name="turn") for key in (3, 1, 2)}

    def on_join(self, seat: Seat) -> Clerk:
        return Clerk()

    def add(self, at: int) -> None:
        self.rows.insert(at, Row(name="new"))
"""
SMALL = RULES.replace("10_000", "30").replace("5000", "50")
EDITS = {
    "a field of a record": lambda office: setattr(office.rows[7000], "count", 5),
    "deep inside": lambda office: office.rows[9000].tags.append("x"),
    "at the front": lambda office: office.add(0),
    "from the front": lambda office: office.rows.pop(0),
    "a filter": lambda office: setattr(office, "rows", [each for each in office.rows if each.count not in (50, 9000)]),
    "a rotation": lambda office: setattr(office, "rows", office.rows[4000:] + office.rows[:4000]),
    "a copy": lambda office: setattr(office, "tiles", [7, *office.tiles[:900], 8, *office.tiles[901:]]),
    "a key to the end": lambda office: office.turns.update({3: office.turns.pop(3)}),
}


def replayed(node, peer, script):
    """Runs `script` on `snapshots`, which the browser client makes of all that a peer received."""
    feed = "const snapshots = arg.map((payload) => (core.receive(bytes(payload)), core.snapshot)).filter(Boolean);"
    return node.page().js(feed + script, [b64encode(payload).decode() for payload in peer.received])


def test_an_edit_among_ten_thousand_records_is_small_cheap_and_leaves_the_rest_the_same_objects(node):
    table = Table(make_build(RULES))
    ann = table.join("ann")
    table.run(100)
    for name, edit in EDITS.items():
        before, spent = ann.session.snapshot.room, table.sim.world.outcome.units
        table.edit(edit)
        units = table.sim.world.outcome.units - spent
        table.run(50)
        after = ann.session.snapshot.room
        assert len(ann.received[-1]) <= 40, name
        assert units < (60_000 if name in ("a filter", "a rotation", "a copy") else 300), name
        assert [each.count for each in after.rows] == [each.count for each in table.sim.world.room.rows], name
        assert len(set(map(id, after.rows)) - set(map(id, before.rows))) <= 1, name
        assert (after.tiles, after.turns[3] is before.turns[3]) == (table.sim.world.room.tiles, True), name
    script = """return snapshots.slice(1).map(({ room }, at) => {
        const before = snapshots[at].room, had = new Set(before.rows);
        return room.rows.filter((row) => !had.has(row)).length + (room.turns[3] !== before.turns[3]);
    })"""
    assert replayed(node, ann, script)[-len(EDITS) :] == [1, 1, 1, 0, 0, 0, 0, 0]


def test_a_checkpoint_packs_only_what_changed(monkeypatch):
    from tickroom.sim import packed_rows, trackers

    table = Table(make_build(RULES.replace("10_000", "500")))
    table.edit(lambda office: office.tiles.extend(range(5000)))
    table.sim.save()
    packed, pack, spy = [], trackers.RecordTracker._pack, Mock()
    spy.flush.return_value = spy.compress.return_value = b""
    monkeypatch.setattr(trackers.RecordTracker, "_pack", lambda self: packed.append(self) or pack(self))
    with monkeypatch.context() as patch:
        patch.setattr(packed_rows.zlib, "compressobj", lambda *_, **__: spy)
        table.sim.save()
    assert not packed and 0 < sum(len(call.args[0]) for call in spy.compress.call_args_list) < 4000
    table.edit(lambda office: setattr(office.rows[70], "count", 5))
    table.fail_over()
    assert packed[0].value.count == 5 and packed[1].root is not packed[0].root  # the second is the restored room's
    assert table.sim.world.room.rows[70].count == 5


def test_edits_that_nobody_takes_do_not_pile_up():
    table = Table(make_build(SMALL))
    ann = table.join("ann")
    for number in range(2000):
        table.edit(lambda office, number=number: office.tiles.__setitem__(3, number))
    table.run(50)
    assert ann.session.snapshot.room.tiles[3] == 1999 and len(ann.received[-1]) < 100


def test_the_browser_has_the_order_of_integer_keys_in_state_and_in_replies(node):
    table = Table(make_build(SMALL))
    page = node.page(table)
    table.join("ann", session=page)
    page.js("core.session.command('ranking', {}).then((reply) => (page.reply = reply))")
    table.edit(EDITS["a key to the end"])
    table.edit(lambda office: office.turns.update({1: office.turns.pop(1)}))
    table.run(200)
    script = """const { turns } = structuredClone(core.snapshot.room);
        return [client.orderedEntries(core.snapshot.room.turns).map(([key]) => key), Object.keys(turns).length,
            client.orderedEntries(page.reply)]"""
    assert page.js(script) == [["2", "3", "1"], 3, [["9", 'a":'], ["2", "b"], ["5", "c"]]]


def test_equal_keys_have_one_text_and_it_is_the_one_that_javascript_writes(node):
    table = Table(make_build(SMALL))
    page = node.page(table)
    table.join("ann", session=page)
    for key, depth in [((-0.0, 1.5), 1), ((0.0, 1.5), 2), ((2, 0.0), 3), ((2.0, -0.0), 4)]:
        table.edit(lambda office, key=key, depth=depth: office.depths.update({key: depth}))
        table.run(100)
    assert repr(table.sim.world.room.depths) == "{(0.0, 1.5): 2, (2.0, 0.0): 4}"
    script = "return [[0, 1.5], [2, 0]].map((key) => core.snapshot.room.depths[JSON.stringify(key)])"
    assert page.js(script) == [2, 4]


def test_floats_arrive_exactly_whenever_a_client_first_sees_them_and_steady_motion_is_cheap(node):
    rng, table = random.Random(1), Table(make_build(SMALL, "interest_m = 10\nseats = 40"))
    ann = table.join("ann")
    table.edit(lambda office: office.spawn(table.game.modules.rules.Dot()))
    dot, seen = table.sim.world.state.entities[2], {}
    awkward = [0.0, -0.0, 1e308, -1e308, 5e-324, 0.1, 1 / 3]

    def move(_):
        dot.pos = Vec3((dot.pos.x + 0.7) % 13, 0.1 * table.sim.tick % 1, rng.choice((0.0, -0.0)))
        dot.heading, dot.turned = rng.choice(awkward), Quat(*rng.choices(awkward, k=4))

    for number in range(120):
        if number % 10 == 0:
            table.join(f"late-{number}")
        table.edit(move)
        table.run(50)
        right = [*dot.pos, dot.heading, *dot.turned] if dot.pos.length() <= 10 else None
        seen[table.sim.tick] = right
        for held in (peer.session.snapshot.entity(2) for peer in table.peers):
            assert (held and [*held.pos, held.heading, *held.turned]) == right
    script = """return snapshots.map(({ tick, entity }) => [tick, entity(2) &&
        [...Object.values(entity(2).pos), entity(2).heading, ...Object.values(entity(2).turned)].map(String)])"""
    in_browser = {tick: held and list(map(float, held)) for tick, held in replayed(node, ann, script) if tick}
    assert in_browser == seen
    table.edit(lambda _: setattr(dot, "pos", Vec3(4.1, 4.3, 0)))
    for _ in range(4):
        table.edit(lambda _: setattr(dot, "pos", dot.pos + Vec3(0.013, 0.027, 0)))
        table.run(50)
    assert len(ann.received[-1]) <= 7 < struct.calcsize("3d")


ROPES = """
from tickroom.physics.soft import Cord, Rope

class Line(Rope):
    cord = Cord()

class Person(Player["Yard"]):
    pass

class Yard(Room):
    def on_create(self) -> None:
        line = Line().through([Vec3(0.1 * number, 0, 9) for number in range(60)])
        for number in range(54):
            line.anchor(number)
        self.spawn(line)

    def on_join(self, seat: Seat) -> Person:
        return Person()
"""


def test_a_rope_sends_only_the_points_that_move(node):
    table = Table(make_build(ROPES))
    new, old, outlines = table.join("new"), table.join("old", version=1), {}
    table.run(100)
    start = new.down.bytes, old.down.bytes
    for _ in range(40):
        table.run(50)
        outlines[table.sim.tick] = table.sim.world.state.entities[1].outline
        assert (
            new.session.snapshot.entity(1).outline == old.session.snapshot.entity(1).outline == outlines[table.sim.tick]
        )
    assert len(set(outlines.values())) > 20 and len(read_outline(outlines[table.sim.tick]).points) == 60
    assert new.down.bytes - start[0] < 0.5 * (old.down.bytes - start[1])
    in_browser = dict(replayed(node, new, "return snapshots.map(({ tick, entity }) => [tick, [...entity(1).outline]])"))
    assert {tick: bytes(in_browser[tick]) for tick in outlines} == outlines


def test_any_two_lists_are_aligned_into_parts_that_give_the_second():
    rng = random.Random(0)
    for _ in range(2000):
        before, after = (rng.choices(range(rng.choice((2, 9))), k=rng.randrange(25)) for _ in range(2))
        parts = aligned(before, after, rng.choice((1, 4)))
        runs = [before[each.offset : each.offset + each.length] if isinstance(each, Run) else each for each in parts]
        assert [item for run in runs for item in run] == after


def test_both_clients_skip_a_section_and_refuse_a_damaged_edit_with_a_code(node):
    rng, table = random.Random(0), Table(make_build(SMALL))
    ann = table.join("ann")
    table.run(100)
    opening = list(ann.received)
    for edit in (
        lambda office: office.rows[3].tags.append("x"),
        lambda office: office.rows.reverse(),
        EDITS["a key to the end"],
    ):
        table.edit(edit)
    table.edit(lambda office: setattr(office.players[0], "pos", Vec3(1, 2, 3)))
    table.run(50)
    frame, schema = ann.received[-1], json.loads(opening[0][1:])["game"]["schema"]
    frames = [frame + bytes([0, 1, 77, 2, 9, 9])]
    for _ in range(300):
        at = rng.randrange(1, len(frame))
        frames.append(frame[:at] + bytes([rng.choice((rng.randrange(12), rng.randrange(256)))]) + frame[at + 1 :])

    def read(payload):
        replica = Replica(schema, 1, 2)
        try:
            for each in [*(each for each in opening if each[0] >= 128), payload]:
                replica.apply(each)
        except TickroomError as error:
            return error.code
        return replica.snapshot().room.rows[0].count

    script = """return arg.frames.map((frame) => {
        const fresh = new client.Core(() => {}, () => 0);
        try {
            for (const payload of [...arg.opening, frame]) fresh.receive(bytes(payload));
        } catch (error) {
            return error.code ?? String(error);
        }
        return fresh.snapshot.room.rows[0]?.count ?? null;
    })"""
    given = {
        "opening": [b64encode(each).decode() for each in opening],
        "frames": [b64encode(each).decode() for each in frames],
    }
    for results in (list(map(read, frames)), node.page().js(script, given)):
        assert results[0] == 29
        assert {each for each in results if isinstance(each, str)} == {"bad_message"}
