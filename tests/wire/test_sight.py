"""Who is told of what, as things move, come and go, against a test of every distance."""

import gc
import random
import weakref

import pytest

from support.games import make_build
from support.wire import Table
from tickroom import Vec3
from tickroom.sim.journal import Command, Entry

RULES = """
class Mote(Entity):
    secret: int = field(0, visible="owner")
    signal: int = field(0, visible="team")

class Beacon(Entity):
    everywhere = True

class Eye(Player["Sky"]):
    @command
    def wink(self) -> None:
        raise Refuse("no", "Not now.")

class Sky(Room):
    def on_join(self, seat: Seat) -> Eye:
        return Eye(team=seat.account[0])
"""


def stir(sky, rules, chance):
    def somewhere():
        return Vec3(chance.randint(-20, 20), chance.uniform(-20, 20), chance.choice((0, 0, 7)))

    sky.spawn(chance.choice((rules.Mote, rules.Mote, rules.Beacon))(pos=somewhere()))
    for each in sky.all(rules.Entity):
        roll = chance.random()
        if roll < 0.6:
            each.pos += Vec3(0.7, -0.3, 0)
        elif roll < 0.7:
            each.pos = somewhere()
        elif roll < 0.71:
            each.pos = Vec3(1e308, -1e308, 0)
        elif roll < 0.75 and not isinstance(each, rules.Eye):
            sky.despawn(each)
        elif roll < 0.85 and isinstance(each, rules.Mote):
            each.owner, each.team = chance.choice([None, *sky.players]), chance.choice(("", "a", "b"))
            each.secret = each.signal = chance.randrange(100)


def owed(sky, me, radius):
    found = {}
    for each in sky._world.state.entities.values():
        if radius is None or each.everywhere or each.pos.distance(me.pos) <= radius:
            is_own = each.owner is me
            secret = getattr(each, "secret", None) if is_own else None
            signal = getattr(each, "signal", None) if is_own or each.team == me.team else None
            found[each.id] = (each.pos, secret, signal)
    return found


@pytest.mark.parametrize("radius", [None, 1, 15])
def test_each_client_holds_exactly_what_it_may_see(radius):
    table, chance = Table(make_build(RULES, f"interest_m = {radius}" if radius else "")), random.Random(radius or 0)
    for turn in range(80):
        if turn % 20 == 0:
            table.join(f"{'ab'[turn % 40 // 20]}{turn}")
        if turn == 50:
            table.fail_over()
        table.edit(lambda sky: stir(sky, table.game.modules.rules, chance))
        table.run(50)
        for peer in table.peers:
            seen = peer.session.snapshot.entities
            held = {each.id: (each.pos, vars(each).get("secret"), vars(each).get("signal")) for each in seen}
            assert held == owed(table.sim.world.room, table.body(peer), radius), turn


def test_a_refused_command_does_not_leave_its_step_to_the_collector():
    table = Table(make_build(RULES))
    seat = table.join("ann").seat
    entry = Entry(table.now_ms, False, [Command(seat, 1, "wink", {})])
    alive = weakref.ref(entry)
    gc.disable()
    try:
        table.sim.step(entry)
        del entry
        assert alive() is None
    finally:
        gc.enable()
    assert table.sim.events_after(seat, 0)[0][-1].data["error"]["code"] == "no"
