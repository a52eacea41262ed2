"""Cloth and ropes on an animated character."""

import pytest

from support.soft import PLAYGROUND, fault_codes, soft_room, spawn
from tickroom import BuildError, Sphere, Vec3

FILES = {name: (PLAYGROUND / name).read_bytes() for name in ("character.py", "assets/character.glb")}
DANCER = """
    from character import Character
    class Dancer(Character): collider = Collider(Sphere(0.3))
    class Sheet(Cloth): fabric = Fabric(cols=3, rows=3, width=0.2, height=0.4)
    class Line(Rope): cord = Cord(gravity=0)
"""


def test_pins_anchors_and_colliders_follow_bones():
    room, rules = soft_room(DANCER, files=FILES, strict=False)
    dancer = spawn(room, rules.Dancer(pos=Vec3(3, 2, 1), heading=1.0, grounded=True))
    sheet = spawn(room, rules.Sheet(), lambda sheet: sheet.attach(dancer, Vec3(0, 0, -0.1), bone="hand.R"))
    hand = room.edit(lambda _: dancer.bone("hand.R").pos)
    led = spawn(
        room, rules.Line().between(hand, hand + Vec3(0, 0, -1)), lambda r: r.anchor(0, on=dancer, bone="hand.R")
    )
    room.edit(lambda _: dancer.trigger("wave"))
    heights = []
    for _ in range(15):
        room.step()
        bone = room.edit(lambda _: dancer.bone("hand.R"))
        assert sheet.point(1, 0) == pytest.approx(bone.point(Vec3(0, 0, -0.1)))
        assert led.point(0) == pytest.approx(bone.pos)
        heights.append(bone.pos.z)
    assert max(heights) > hand.z + 0.4

    struck = rules.Line().between(bone.pos - Vec3(0.5, 0, 0.01), bone.pos + Vec3(0.5, 0, -0.01))
    spawn(room, struck, lambda rope: rope.set_collider("fist", Sphere(0.2), on=dancer, bone="hand.R"))
    room.step()
    assert {each.collider for each in struck.contacts} == {"fist"}
    assert room.faults == []
    assert fault_codes(room, lambda _: led.anchor(0, on=dancer, bone="hand")) == ["unknown_bone"]
    assert fault_codes(room, lambda _: led.anchor(0, on=sheet, bone="hand.R")) == ["unknown_bone"]


def test_a_cosmetic_cloth_on_an_unknown_bone_is_a_build_error():
    with pytest.raises(BuildError, match=r"Caped.cape: Caped has no bone 'chets'.*'chest'"):
        soft_room(DANCER + "    class Caped(Dancer): cape = CosmeticCloth(Sheet.fabric, bone='chets')", files=FILES)
