"""Small games with one animated class, and three.js under Node to compare them with."""

import base64
import json
import os
import struct
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from textwrap import dedent, indent

from support.games import make_build
from tickroom import Vec3
from tickroom.starters import starter_folder
from tickroom.testing import LocalRoom

WEB = Path(__file__).resolve().parents[2] / "platform/web"
CHARACTER = starter_folder("quiz").parent / "playground/assets/character.glb"
HZ = 20

RULES = """
from tickroom.animation import *

class Actor(Animated):
    level: float = 0.0
    flag: bool = False
    look = Look(size=Vec3(1.0, 1.0, 1.35), model="assets/model.glb")
{body}

class Viewer(Player["Stage"]):
    pass

class Stage(Room):
    actor: Actor | None = None

    def on_create(self) -> None:
        self.actor = self.spawn(Actor())

    def on_join(self, seat: Seat) -> Viewer:
        return Viewer()
"""


def actor_rules(body):
    return RULES.format(body=indent(dedent(body).strip("\n"), "    "))


def actor_build(body, model=CHARACTER, toml=""):
    """`body` goes in the class `Actor`, which has the fields `level` and `flag`."""
    data = model if isinstance(model, bytes) else model.read_bytes()
    return make_build(actor_rules(body), toml, {"assets/model.glb": data})


class Stage(LocalRoom):
    def __init__(self, body, model=CHARACTER, toml="", **options):
        self.build = actor_build(body, model, toml)
        super().__init__(self.build, **options)

    @property
    def actor(self):
        return self.state.actor

    def set(self, **fields):
        self.edit(lambda room: [setattr(room.actor, name, value) for name, value in fields.items()])

    def trigger(self, name):
        return self.edit(lambda room: room.actor.trigger(name))

    def pose(self):
        return {name: self.actor.bone(name) for name, _, _ in layout_of(self.build)["rigs"]["Actor"]["bones"]}

    def state_for_viewer(self, tick=None):
        actor = self.actor
        tick = self.state.ticks if tick is None else tick
        return {"tape": text(actor.animation), "tick": tick, "pos": actor.pos, "heading": actor.heading}


def text(data):
    return base64.b64encode(data).decode()


def _kind(build):
    return build.manifest["kinds"][build.manifest["default_kind"]]


def layout_of(build):
    return json.loads(build.files[_kind(build)["systems"]["animation"]["layout"]])


def viewer_job(build, kind="Actor"):
    built = _kind(build)["systems"]["animation"]
    look = next(each["look"] for each in _kind(build)["schema"]["entities"] if each["name"] == kind)
    paths = {"wasm": built["wasm"], "image": built["image"], "model": look["model"]}
    files = {key: text(build.files[path]) for key, path in paths.items()}
    return files | {"layout": layout_of(build), "look": look, "kind": kind}


@cache
def _driver():
    folder = tempfile.TemporaryDirectory()
    source, bundle = Path(__file__).with_name("animation_driver.mjs"), Path(folder.name, "driver.mjs")
    command = [WEB / "node_modules/.bin/esbuild", source, "--bundle", "--format=esm", "--platform=node"]
    environment = os.environ | {"NODE_PATH": str(WEB / "node_modules")}
    subprocess.run([*command, f"--outfile={bundle}", "--log-level=error"], env=environment, check=True, timeout=120)
    return folder, bundle


def in_node(task, **job):
    request = json.dumps({"task": task, **job})
    done = subprocess.run(["node", _driver()[1]], input=request, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def edited(glb, change):
    """A GLB after `change(document, binary)`, which may alter both."""
    (length,) = struct.unpack_from("<I", glb, 12)
    document, binary = json.loads(glb[20 : 20 + length]), bytearray(glb[28 + length :])
    change(document, binary)
    written = json.dumps(document).encode()
    written += b" " * (-len(written) % 4)
    chunks = struct.pack("<I4s", len(written), b"JSON") + written + struct.pack("<I4s", len(binary), b"BIN\0") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def moved(one, other):
    """How far the most distant pair of bones is apart, counting a point 10 cm along each axis."""
    offsets = (Vec3(), Vec3(0.1, 0, 0), Vec3(0, 0.1, 0), Vec3(0, 0, 0.1))
    return max(one[name].point(at).distance(other[name].point(at)) for name in one for at in offsets)
