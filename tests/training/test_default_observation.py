"""The default observation of random rooms, against the manual's description written out as plain loops."""

import random

import numpy as np
import pytest

from tickroom import Vec3
from tickroom.agents.observing import DefaultObservation
from tickroom.wire.replica import Snapshot
from tickroom.wire.values import Fields


def declared(name, kind, visible="all", **more):
    return {"name": name, "type": {"t": kind, **more}, "visible": visible}


COMMON = [declared("pos", "vec3"), declared("team", "str")]
ODD_NAME = "a'b\"]\n"  # a schema comes from the network, and must never be read as code
SCHEMA = {
    "room": {"fields": [declared("turn", "ref"), declared("round_ends", "float"), declared(ODD_NAME, "int")]},
    "entities": [
        {"name": "Cat", "player": True, "fields": [*COMMON, declared("lives", "int", "owner")]},
        {"name": "Gem", "player": False, "fields": [*COMMON, declared("cut", "enum", values=["a", "b"])]},
        {"name": "Dog", "player": True, "fields": [*COMMON, declared("size", "float"), declared("aim", "vec3")]},
    ],
}
WIDTHS = {"Cat": 5, "Gem": 7, "Dog": 9}


def public(each):
    """What follows its position."""
    if each.kind == "Gem":
        return [each.cut == "a", each.cut == "b"]
    return [*each.aim, each.size] if each.kind == "Dog" else []


def expected(view):
    me = view.me
    seen = [max(0, view.room.round_ends - view.tick / 20), view.room[ODD_NAME], view.room.turn == me.id]
    seen += [*me.pos, me.lives, *[0] * 7] if me.kind == "Cat" else [*[0] * 4, *me.pos, *public(me)]
    for kind, width in WIDTHS.items():
        others = [each for each in view.entities if each.kind == kind and each.id != me.id]
        others.sort(key=lambda each: (each.pos - me.pos).dot(each.pos - me.pos))
        for each in others[:4]:
            seen += [1, bool(me.team) and each.team == me.team, *(each.pos - me.pos), *public(each)]
        seen += [0] * width * max(0, 4 - len(others))
    return np.array(seen, np.float32)


def random_entity(rng, entity, teams):
    pos, aim = (Vec3(rng.randint(-2, 2), rng.randint(-2, 2) / 3, rng.randint(0, 1)) for _ in range(2))  # many ties
    values = {"id": entity, "kind": rng.choice([*WIDTHS]), "pos": pos, "team": rng.choice(teams)}
    return Fields(values | {"lives": rng.randrange(9), "cut": rng.choice("ab"), "size": rng.random(), "aim": aim})


@pytest.mark.parametrize(("most", "teams"), [(4, [""]), (12, ["", "red", "blue"]), (40, ["", "red"])])
def test_it_follows_entities_that_come_change_and_go(most, teams):
    rng, observe, by_id, checked = random.Random(most), DefaultObservation(SCHEMA, 20), {}, 0
    for tick in range(100):
        if tick % 3 == 0:
            by_id[0] = Fields({"turn": rng.randint(1, most), "round_ends": 3.0, ODD_NAME: tick})
        for entity in rng.choices(range(1, most + 1), k=rng.randrange(4)):
            by_id[entity] = random_entity(rng, entity, teams)  # perhaps of another class, as in a new episode
        if rng.random() < 0.3:
            by_id.pop(rng.randint(1, most), None)
        players = [entity for entity, each in by_id.items() if entity and each.kind != "Gem"][:4]
        hidden = 0.3 if tick % 5 == 0 else 0.0
        views = []
        for me in players:
            in_sight = {key: each for key, each in by_id.items() if key in (0, me) or rng.random() >= hidden}
            views.append(Snapshot(tick, tick, 1, me, in_sight))
        for view, seen in zip(views, observe(views) if views else [], strict=True):
            np.testing.assert_array_equal(seen, expected(view), strict=True)
            checked += 1
    assert checked > 100
