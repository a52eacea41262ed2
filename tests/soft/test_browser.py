"""Ropes and cloth in Chromium."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.games import make_build
from support.gateways import OPERATOR, open_front
from support.hosts import LocalHosts
from support.pages import play
from support.soft import soft_room, spawn
from tickroom import Capsule, Vec3, turn
from tickroom.physics.soft import read_outline

WEB = Path(__file__).resolve().parents[2] / "platform/web"
FLOOR = 'shapes = [{ shape = "box", size = [60, 60, 1], at = [0, 0, -0.5] }]'

TWINS = """
    SILK = Fabric(cols=6, rows=8, width=0.5, height=1.6, hits_level=True)
    class Cape(Cloth): fabric = SILK
    class Knight(Entity):
        cape = CosmeticCloth(SILK, colliders=[ClothCollider(Capsule(0.3, 1.2), Vec3(0.35, 0, -0.5))], wind="vel")
"""
RUN_COSMETIC = """async ({ wasm, layout, image, poses, outline }) => {
    const solver = await soft.Solver.load(new Uint8Array(wasm), layout, new Uint8Array(image));
    const cloth = new soft.Cosmetic(layout.worn.Knight[0]);
    for (const pose of poses) {
        cloth.poses[0].set(pose);
        cloth.step(solver, 1 / 30, { gravity: layout.gravity, wind: [1, 2, 0], tickHz: 30 });
    }
    return [[...cloth.state], [...cloth.normals], [...soft.readOutline(new Uint8Array(outline)).points]];
}"""


def bundled():
    esbuild = shutil.which("esbuild", path=WEB / "node_modules/.bin") or pytest.skip("needs `npm ci` in platform/web")
    entry = "".join(f'export * from "./src/viewer/soft/{name}.ts";' for name in ("cosmetic", "solver", "outline"))
    flags = ["--bundle", "--global-name=soft", "--log-level=error"]
    return subprocess.run([esbuild, *flags], input=entry, cwd=WEB, text=True, capture_output=True, check=True).stdout


async def test_cosmetic_cloth_has_the_bits_of_authoritative_cloth(chromium):
    room, rules = soft_room(TWINS, FLOOR)
    cape = spawn(room, rules.Cape(wind=Vec3(1, 2, 0)))
    room.edit(lambda _: cape.set_collider("body", Capsule(0.3, 1.2), Vec3(0.35, 0, -0.5), on=cape))
    poses, touched = [], set()
    for tick in range(60):
        pos, heading = Vec3(-0.1 * tick, 0.0, 1.7 - 0.01 * tick), 0.02 * tick
        room.edit(lambda _, pos=pos, heading=heading: [setattr(cape, "pos", pos), setattr(cape, "heading", heading)])
        room.step()
        poses.append([*pos, *turn(heading)])
        touched |= {each.collider for each in cape.contacts}
    assert touched == {"body", None}

    files, config = room._game.build.files, room._sim.config
    built, (level,) = config["systems"]["soft"], config["levels"].values()
    given = {"wasm": list(files[built["wasm"]]), "image": list(files[level["image"]]), "outline": list(cape.outline)}
    page = await chromium.new_page()
    await page.add_script_tag(content=bundled())
    script = f"(text) => ({RUN_COSMETIC})(JSON.parse(text))"  # Playwright is slow to pass long lists
    text = json.dumps(given | {"layout": json.loads(files[built["layout"]]), "poses": poses})
    state, normals, outline = await page.evaluate(script, text)

    assert state[: 6 * 48] == np.hstack([cape.points, cape.velocities]).ravel().tolist()
    assert normals == [part for row in range(8) for col in range(6) for part in cape.normal(col, row)]
    assert outline == np.ravel(read_outline(cape.outline).points).tolist()


YARD = """
from tickroom.physics.soft import *

class Controls(Input):
    x: Axis

class Line(Rope): cord = Cord(radius=0.05, damping=5)
class Flag(Cloth): fabric = Fabric(cols=5, rows=4)

class Knight(Player["Yard", Controls]):
    collider = Collider(Capsule(0.3, 1.6))
    cape = CosmeticCloth(
        Fabric(cols=5, rows=6, width=0.5, damping=3),
        at=Vec3(-0.35, 0, 0.5),
        colliders=[ClothCollider(Capsule(0.3, 1.6))],
    )

    @predicted
    def move(self, ctx: Move) -> None:
        self.vel = Vec3(self.input.x * 6.0, 0.0, 0.0)
        self.pos += self.vel * ctx.dt

    @command
    def cut(self) -> None:
        self.room.all(Line)[0].cut(3)
        self.room.despawn(self.room.all(Flag)[0])

class Yard(Room):
    def on_create(self) -> None:
        line = self.spawn(Line().between(Vec3(4, -2, 3), Vec3(4, 2, 3), points=9, slack=1.2))
        line.anchor(0)
        line.anchor(-1)
        self.spawn(Flag(pos=Vec3(4, 3, 2)))

    def on_join(self, seat: Seat) -> Knight:
        return Knight(pos=Vec3(0, 0, 0.8))
"""


def bounds(name):
    """JavaScript for the box round a mesh, as it is drawn."""
    return f"new viewer.three.Box3().setFromObject(viewer.scene.getObjectByName('{name}'), true)"


async def test_the_default_viewer_draws_ropes_cloth_and_capes(chromium, redis_url):
    async with LocalHosts(redis_url, spares=1), open_front(redis_url) as front:
        build = make_build(YARD, f'named_rooms = "anyone"\n{FLOOR}')
        assert (await front.post("/v1/builds", OPERATOR, data=build.to_bytes())).ok
        tab = await play(chromium, front.url, "test")
        await tab.until("viewer?.scene.getObjectByName('soft:3:cape')")
        rope, flag, cape = map(bounds, ("soft:1", "soft:2", "soft:3:cape"))
        await tab.until(f"Math.abs({rope}.min.z - 1.77) < 0.03 && Math.abs({flag}.min.z - 1) < 0.02")
        await tab.until(f"Math.abs({cape}.min.z - 0.3) < 0.02")
        assert await tab.read("Object.keys(me).filter((name) => /cape|outline|soft/.test(name))") == []

        await tab.read("room.send({ x: 1 })")
        await tab.until(f"me.pos.x > 2 && {cape}.min.z > 0.7 && {cape}.min.x < viewer.figure(3).position.x - 0.9")
        await tab.read("room.send({ x: 0 }), room.command('cut')")
        await tab.until(f"{rope}.min.z < 1 && !viewer.scene.getObjectByName('soft:2')")
        assert await tab.read("viewer.scene.getObjectByName('soft:1').geometry.index.count") == 7 * 6 * 6
        assert tab.errors == []
