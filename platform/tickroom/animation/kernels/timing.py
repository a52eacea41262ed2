"""From a tape and a moment to what each layer plays. `tape.py` defines the format."""

from __future__ import annotations

from math import floor

from tickroom.animation.kernels.rig import Rig, Shown
from tickroom.kernel.types import I32Array
from tickroom.math import clamp

BLEND_STEPS = 1024
PHASE_STEPS = 1 << 20
SHORTEST_CYCLE_S = 0.001


def fade_at(age_ticks: float, fade_ticks: float) -> float:
    if age_ticks >= fade_ticks:
        return 1.0
    return age_ticks / fade_ticks if age_ticks > 0.0 else 0.0


def segment_at(position: float, clips: int) -> tuple[int, float]:
    """The first of the two clips that a tree blends at a position, and the share of the second."""
    index = min(floor(position / BLEND_STEPS), clips - 2)
    return index, position / BLEND_STEPS - index


def cycle_seconds(first: float, second: float, share: float) -> float:
    """Blended clips keep in step, so that feet do. A held pose has no length, and leaves the pace to the other."""
    if first == 0.0 or second == 0.0:
        return max(first, second, SHORTEST_CYCLE_S)
    return max(first + (second - first) * share, SHORTEST_CYCLE_S)


def prepare(rig: Rig, length: int, tick: float) -> None:
    """Fills `steps` from the first `length` bytes of the tape."""
    if length == 0:
        _show(rig, rig.opening, rig.opening_length, 0.0)
    else:
        _show(rig, rig.tape, length, tick)
    rig.step_count = 0
    for layer in range(len(rig.layer_regions)):
        _add_steps(rig, layer)


def _show(rig: Rig, tape: I32Array, length: int, tick: float) -> None:
    at, count, region, region_start = 0, 0, -1, 0
    while at < length:
        head, at = _number(tape, at)
        started, at = _number(tape, at)
        state = rig.states[head >> 1]
        fade = fade_at(tick - started, state.fade_ticks)
        if state.region != region:
            region, region_start, fade = state.region, count, 1.0
        if fade >= 1.0:
            count = region_start
        shown = rig.shown[count]
        shown.state = state
        shown.fade = fade
        if head & 1:
            at = _show_tree(rig, shown, tape, at, tick - started)
        elif state.layer >= 0:
            _show_clip(rig, shown, tick - started)
        if fade > 0.0:
            count += 1
    rig.shown_count = count


def _show_clip(rig: Rig, shown: Shown, age_ticks: float) -> None:
    clip = shown.state.clips[0]
    shown.first = clip
    shown.share = 0.0
    played_s = max(age_ticks, 0.0) / rig.tick_hz * abs(shown.state.speed)
    _set_phase(shown, played_s / cycle_seconds(clip.seconds, clip.seconds, 0.0))


def _show_tree(rig: Rig, shown: Shown, tape: I32Array, at: int, age_ticks: float) -> int:
    anchor, at = _number(tape, at)
    phase, at = _number(tape, at)
    before, at = _number(tape, at)
    position, at = _number(tape, at)
    clips, ticks = shown.state.clips, age_ticks - anchor
    index, share = segment_at(position, len(clips))
    seconds = cycle_seconds(clips[index].seconds, clips[index + 1].seconds, share)
    _set_phase(shown, phase / PHASE_STEPS + ticks / rig.tick_hz * abs(shown.state.speed) / seconds)
    index, share = segment_at(before + (position - before) * clamp(ticks, 0.0, 1.0), len(clips))
    shown.first = clips[index + 1 if share >= 1.0 else index]
    shown.second = clips[index + 1]
    shown.share = share if share < 1.0 else 0.0
    return at


def _set_phase(shown: Shown, cycles: float) -> None:
    phase = cycles - floor(cycles) if shown.state.loop else clamp(cycles, 0.0, 1.0)
    shown.phase = 1.0 - phase if shown.state.speed < 0.0 else phase


def _add_steps(rig: Rig, layer: int) -> None:
    count, plays = rig.step_count, False
    for index in range(rig.shown_count):
        shown = rig.shown[index]
        if shown.state.region == rig.layer_regions[layer]:
            step = rig.steps[count]
            step.shown = shown
            step.opens = count == rig.step_count
            step.plays = shown.state.layer == layer and shown.state.weight > 0.0
            plays = plays or step.plays
            count += 1
    if plays:
        rig.step_count = count


def _number(tape: I32Array, at: int) -> tuple[int, int]:
    """The number at a byte, and where the next begins."""
    number, shift, byte = 0, 0, 0x80
    while byte >= 0x80:
        byte = (tape[at >> 2] >> (8 * (at & 3))) & 0xFF
        number |= (byte & 0x7F) << shift
        shift += 7
        at += 1
    return number, at
