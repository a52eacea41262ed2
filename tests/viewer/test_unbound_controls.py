"""`tickroom check` warns of just those bindings that the default viewer refuses. They still build."""

import json
import subprocess

from support.games import make_build
from support.node_client import bundle
from tickroom.bundle.controls import refused_by_viewer
from tickroom_cli.checking.advice import warnings_for

RULES = """
class Controls(Input):
    pause: Press
    lean: Axis

class Pawn(Player["Hall", Controls]):
    pass

class Hall(Room):
    def on_join(self, seat: Seat) -> Pawn:
        return Pawn()
"""
BOUND = """
    KeyA KeyZ Digit0 F1 F12 Numpad0 NumpadEnter ArrowUp ArrowDown ArrowLeft ArrowRight ShiftLeft ControlRight AltLeft
    BracketRight Space Enter Tab Backspace Backquote Backslash Comma Period Slash Semicolon Quote Minus Equal Home End
    PageUp PageDown Insert Delete
"""
REFUSED = "Escape CapsLock MetaLeft ContextMenu Spacebar Shift Keya KeyAB Digit10 MouseBack PadZ PadAB"
ENTRY = 'export * from "./src/viewer/bindings.js";'


def in_viewer(module, expression):
    script = f"import * as viewer from {json.dumps(module.as_uri())}; console.log(JSON.stringify({expression}));"
    return json.loads(subprocess.check_output(["node", "--input-type=module", "-e", script], timeout=60))


def test_a_key_that_cannot_be_bound_is_warned_of_once_for_all_kinds():
    toml = '[controls]\npause = ["KeyP", "Escape"]\n[kinds.a]\nclass = "Hall"\n[kinds.b]\nclass = "Hall"\n'
    (warning,) = warnings_for(make_build(RULES, toml))
    assert warning.code == "unbound_control" and warning.message.startswith('controls.pause names "Escape"')


def test_an_axis_with_one_end_is_warned_of():
    (warning,) = warnings_for(make_build(RULES, '[controls]\nlean = { minus = "KeyQ" }'))
    assert warning.message.startswith('controls.lean has no "plus"')


def test_the_check_and_the_viewer_refuse_the_same_bindings(tmp_path):
    module = bundle(ENTRY, tmp_path / "bindings.mjs")
    buttons = BOUND.split() + in_viewer(module, "[...viewer.MOUSE_BUTTONS, ...viewer.PAD_BUTTONS]")
    good = [*buttons, buttons, "none", "stick.x", {"minus": "KeyQ", "plus": ["KeyE", "PadRB"]}]
    bad = [*REFUSED.split(), ["KeyP", "Escape"], {}, {"plus": "KeyE"}, {"minus": "KeyQ", "plus": ["Escape"]}]
    cases = [["axis" if isinstance(each, dict) or each == "stick.x" else "press", each] for each in good + bad]
    refuses = """([type, it]) => {
        let warned = false;
        viewer.bind([{ name: "it", type }], { it }, () => (warned = true));
        return warned;
    }"""
    by_viewer = in_viewer(module, f"{json.dumps(cases)}.map({refuses})")
    by_check = [any(refused_by_viewer({"it": each})) for each in good + bad]
    assert by_check == by_viewer == [False] * len(good) + [True] * len(bad)
