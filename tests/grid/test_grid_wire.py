"""Both clients against a real hub."""

import asyncio
import random
from types import SimpleNamespace

import numpy as np

from support.games import make_build
from support.grids import scribble
from support.wire import Table
from tickroom import Vec3
from tickroom.wire.session import Session
from tickroom.wire.views import snapshot
from tickroom_cli.replaying.screening import Screening

ROCK = 1
DOTS = """
from tickroom.grid import Grid
class Dot(Player): ...
class Page(Room):
    cells: Grid = Grid(2, 2)
    def on_join(self, seat: Seat) -> Dot:
        return Dot()
"""


def seen_by_python(peer):
    grid = peer.session.snapshot.room.tiles
    return np.array([[-1 if (it := grid[x, y]) is None else it for x in range(150)] for y in range(70)])


def seen_by_page(page):
    """Rebuilt from changes alone, as a view draws it."""
    cells = page.js(
        """const { tiles } = core.snapshot.room;
        page.cells ??= Array(150 * 70).fill(-1);
        for (const { x, y, value } of tiles.changesSince(page.drawn)) page.cells[y * 150 + x] = value;
        page.drawn = tiles;
        const read = (at) => tiles.get(at % 150, Math.floor(at / 150)) ?? -1;
        return page.cells.map((value, at) => (read(at) === value ? value : -2));"""
    )
    return np.array(cells).reshape(70, 150)


def test_clients_hold_what_is_near_them_and_hear_nothing_of_the_rest(mine, node):
    table, rng, model = Table(mine), random.Random(6), np.zeros((70, 150), int)
    ann, bob = table.join("ann"), table.join("bob", session=node.page(table))
    for turn in range(40):
        x, y = (
            (rng.randrange(60), rng.randrange(70))
            if turn % 4 == 0
            else table.sim.world.room.tiles.cell_at(table.body(ann).pos)
        )
        for peer in (ann, bob):
            table.edit(lambda _, peer=peer, x=x, y=y: setattr(table.body(peer), "pos", Vec3(x + 0.5, y + 0.5)))
        for _ in range(rng.choice([1, 3, 12])):
            table.edit(lambda room: scribble(rng, room.tiles, model))
        table.run(100)
        near = np.s_[max(y - 10, 0) : y + 11, max(x - 10, 0) : x + 11]
        for seen in (seen_by_python(ann), seen_by_page(bob.session)):
            assert (seen[near] == model[near]).all()
            assert (seen[:, 96:] == -1).all()
    assert "secret" not in ann.session.snapshot.room
    chunks = snapshot(table.sim, 1, "ann")["room"]["tiles"]["chunks"]
    assert any(chunks) and not any(chunks[4::5])
    assert not any(snapshot(table.sim, 1, None)["room"]["tiles"]["chunks"])


def test_one_cell_takes_at_most_16_bytes_and_earlier_snapshots_keep_theirs(mine):
    table = Table(mine)
    ann = table.join("ann")
    table.run(1000)
    before, quiet = ann.session.snapshot, len(ann.received[-1])
    table.edit(lambda room: room.tiles.__setitem__((7, 7), 65_535))
    table.run(50)
    assert len(ann.received[-1]) - quiet <= 16
    assert (before.room.tiles[7, 7], ann.session.snapshot.room.tiles[7, 7]) == (0, 65_535)
    table.fail_over()
    table.run(100)
    assert ann.session.snapshot.room.tiles[7, 7] == 65_535


def test_a_client_of_the_first_protocol_is_told_to_update(mine):
    assert Table(mine).join("ann", version=1).closed.code == "unsupported_protocol"


def test_walls_and_tunnels_dug_earlier_need_no_corrections_at_150_ms(mine, node):
    table = Table(mine)
    table.edit(lambda room: [room.tiles.fill(ROCK), room.tiles.fill(0, 3, 3, 6, 6)])
    peer = table.join("ann", delay_ms=150, session=node.page(table))
    page = peer.session
    table.run(160)
    page.load_engine()
    table.run(1000)
    for x in range(9, 46):
        table.edit(lambda room, x=x: room.tiles.__setitem__((x, 3), 0))
    table.edit(lambda room: room.tiles.fill(0, 45, 3, 1, 9))
    table.run(400)
    for controls, ms in (((-1, 0.4), 1500), ((0.2, -1), 1500), ((1, -0.3), 7500), ((0.5, 1), 2000), ((0, 0), 500)):
        page.send(dict(zip("xy", controls, strict=True)))
        table.run(ms)
    assert table.sim.world.room.tiles.cell_at(table.body(peer).pos) == (45, 11)
    assert (page.stats["predicting"], page.stats["corrections"], page.uncaught) == (True, 0, [])
    page.send({"y": -1})  # a wall that it cannot yet know of does correct it
    table.run(500)
    table.edit(lambda room: room.tiles.fill(ROCK, 45, 3, 1, int(table.body(peer).pos.y) - 2))
    table.run(1000)
    assert page.stats["corrections"] > 0


def test_round_positions_arrive_exactly_in_few_bytes(node):
    table, rng = Table(make_build(DOTS)), random.Random(7)
    ann, bob = table.join("ann"), table.join("bob", session=node.page(table))
    for _ in range(20):
        pos = Vec3(rng.randrange(4096, 8192) / 4096, rng.randrange(4096, 8192) / 4096, 0.0)
        table.edit(lambda _, pos=pos: setattr(table.body(ann), "pos", pos))
        table.run(50)
        assert Vec3(**bob.session.js("return core.snapshot.entities[0].pos")) == ann.session.snapshot.me.pos == pos
    assert len(ann.received[-1]) <= 14


def test_steps_give_way_to_bytes_wherever_they_would_not_be_exact(node):
    table, rng = Table(make_build(DOTS)), random.Random(8)
    ann, bob = table.join("ann"), table.join("bob", session=node.page(table))
    parts = [0.0, -0.0, 1.0, -3.5, 1 / 4096, 0.1, 0.1 + 1 / 4096, 32767.0, 32768.0, 2.0**45, 5e-324, 1e308, -1e308]
    pos = Vec3()
    for _ in range(120):
        pos = Vec3(*(rng.choice((each, each, rng.choice(parts), each + 0.25)) for each in pos))
        table.edit(lambda _, pos=pos: setattr(table.body(ann), "pos", pos))
        table.run(50)
        in_browser = bob.session.js("return Object.values(core.snapshot.entities[0].pos).map(String)")
        assert Vec3(*map(float, in_browser)) == ann.session.snapshot.me.pos == pos


def test_a_replays_audience_is_sent_every_chunk_though_it_stands_nowhere():
    sim = Table(make_build(DOTS.replace("Grid(2, 2)", "Grid(99, 99, fill=7)"), "interest_m = 1")).sim
    player = SimpleNamespace(sim=sim, seek=lambda position: None)
    session, outlet = Session(), asyncio.Queue()
    Screening(player).attach(outlet)
    while not outlet.empty():
        session.receive(outlet.get_nowait().payload, 0)
    assert session.snapshot.room.cells[0, 0] == session.snapshot.room.cells[98, 98] == 7
