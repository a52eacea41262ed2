"""An Animator's state machine. It has no state of its own: it turns one tape into the next.

`begun` is always the last tick that has ended. Whatever changes now is dated from then.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from math import ceil
from typing import Any, NamedTuple

from tickroom.animation.declarations import Animator, BlendTree, Play, Transition
from tickroom.animation.kernels.timing import BLEND_STEPS, PHASE_STEPS, cycle_seconds, fade_at, segment_at
from tickroom.animation.limits import MAX_FADING
from tickroom.animation.tape import Playing, read_tape, write_tape

Values = Callable[[str], Any]
"""Reads one of the entity's fields or properties."""
Stack = list[Playing]

_NEARLY = 1e-6  # glTF keeps times in 32 bits, so a clip of whole ticks may be a hair longer


class Exit(NamedTuple):
    rule: Transition
    target: int


class MachineState:
    def __init__(self, region: int, name: str, play: Play, durations: Mapping[str, float], tick_hz: int) -> None:
        self.region, self.name, self.play = region, name, play
        self.exits: dict[str | None, list[Exit]] = {}  # by trigger
        self.fade_ticks = float(play.crossfade * tick_hz)
        self.tree = play.clip if isinstance(play.clip, BlendTree) else None
        self._points = sorted(self.tree.clips) if self.tree else []
        self._durations = [durations[clip] for clip in play._clips]
        self._pace = abs(play.speed) / tick_hz
        self.last_position = BLEND_STEPS * max(len(self._points) - 1, 0)
        smoothing = self.tree.smoothing if self.tree else 0.0
        self._most_per_tick = ceil(self.last_position / max(smoothing * tick_hz, 1.0))

    def position_of(self, value: float) -> int:
        points = self._points
        value = min(max(value, points[0]), points[-1])
        index = min(bisect_right(points, value), len(points) - 1) - 1
        return round(BLEND_STEPS * (index + (value - points[index]) / (points[index + 1] - points[index])))

    def cycles(self, playing: Playing, tick: int) -> float:
        durations = self._durations
        if not playing.is_tree:
            return (tick - playing.started) * self._pace / cycle_seconds(durations[0], durations[0], 0.0)
        index, share = segment_at(playing.position, len(durations))
        seconds = cycle_seconds(durations[index], durations[index + 1], share)
        return playing.phase / PHASE_STEPS + (tick - playing.anchor) * self._pace / seconds

    def follow(self, playing: Playing, value: float, begun: int) -> Playing:
        step = min(max(self.position_of(value) - playing.position, -self._most_per_tick), self._most_per_tick)
        if not step:
            return playing
        cycles = max(self.cycles(playing, begun), 0.0)
        phase = round(PHASE_STEPS * (cycles % 1.0 if self.play.loop else min(cycles, 1.0)))
        anchor = max(begun, playing.started)
        return Playing(playing.state, playing.started, True, anchor, phase, playing.position, playing.position + step)


class Machine:
    def __init__(self, animator: Animator, durations: Mapping[str, float], tick_hz: int) -> None:
        self.regions = list(animator.regions)
        self.names = [(region, name) for region, name, _ in animator._states]
        self.states = [
            MachineState(self.regions.index(region), name, play, durations, tick_hz)
            for region, name, play in animator._states
        ]
        self._tick_hz = tick_hz
        self._first = [self.names.index((key, next(iter(each.states)))) for key, each in animator.regions.items()]
        for key, region in animator.regions.items():
            for rule in region.transitions:
                way = Exit(rule, self.names.index((key, rule.target)))
                for source in region._sources(rule):
                    self.states[self.names.index((key, source))].exits.setdefault(rule.on, []).append(way)
        self.triggers = sorted({on for state in self.states for on in state.exits if on is not None})
        self.most_exits = sum(len(region.transitions) for region in animator.regions.values())

    def start(self, values: Values, begun: int) -> bytes:
        return write_tape(self._enter(state, values, begun) for state in self._first)

    def active(self, tape: bytes, region: int) -> str:
        return self.states[self._stacks(tape)[region][-1].state if tape else self._first[region]].name

    def tick(self, tape: bytes, values: Values, begun: int) -> bytes:
        shown: list[Playing] = []
        for stack in self._stacks(tape):
            stack = [self._follow(each, values, begun) for each in self._uncovered(stack, begun)]
            self._take_exit(stack, None, values, begun)
            shown += stack
        return tape if tuple(shown) == read_tape(tape) else write_tape(shown)

    def trigger(self, tape: bytes, name: str, values: Values, begun: int) -> bytes | None:
        """None if no transition applies."""
        stacks = self._stacks(tape)
        taken = [self._take_exit(stack, name, values, begun) for stack in stacks]
        return write_tape(each for stack in stacks for each in stack) if any(taken) else None

    def check(self, tape: bytes) -> None:
        """Raises ValueError unless this machine could have written it."""
        for each in read_tape(tape):
            state = self.states[each.state] if each.state < len(self.states) else None
            if state is None or each.is_tree != bool(state.tree) or max(each[-2:]) > state.last_position:
                raise ValueError("it names a state or a blend that the animator does not have")
        stacks = self._stacks(tape)
        regions = [self.states[stack[0].state].region for stack in stacks]
        if tape and (regions != list(range(len(self.regions))) or max(map(len, stacks)) > MAX_FADING):
            raise ValueError("it does not have the animator's regions")

    def adopt(self, tape: bytes, old_names: Sequence[tuple[str, str]], begun: int) -> bytes:
        """Another build's tape. States are matched by name, and a region whose active state is gone starts afresh."""
        shown: list[Playing] = []
        for region, first in zip(self.regions, self._first, strict=True):
            old = [each for each in read_tape(tape) if old_names[each.state][0] == region]
            kept = [self._renumbered(each, old_names[each.state]) for each in old]
            shown += filter(None, kept) if kept and kept[-1] else [self._enter(first, at_rest, begun)]
        return write_tape(shown)

    def _renumbered(self, playing: Playing, name: tuple[str, str]) -> Playing | None:
        if name not in self.names:
            return None
        number = self.names.index(name)
        state = self.states[number]
        if playing.is_tree != bool(state.tree) or max(playing[-2:]) > state.last_position:
            return self._enter(number, at_rest, playing.started)
        return playing._replace(state=number)

    def _stacks(self, tape: bytes) -> list[Stack]:
        return [list(stack) for _, stack in groupby(read_tape(tape), lambda each: self.states[each.state].region)]

    def _fade(self, playing: Playing, begun: int) -> float:
        return fade_at(begun - playing.started, self.states[playing.state].fade_ticks)

    def _uncovered(self, stack: Stack, begun: int) -> Stack:
        for index in range(len(stack) - 1, 0, -1):
            if self._fade(stack[index], begun) >= 1.0:
                return stack[index:]
        return stack

    def _follow(self, playing: Playing, values: Values, begun: int) -> Playing:
        state = self.states[playing.state]
        return state.follow(playing, values(state.tree.parameter), begun) if state.tree else playing

    def _enter(self, number: int, values: Values, begun: int) -> Playing:
        state = self.states[number]
        if state.tree is None:
            return Playing(number, begun)
        position = state.position_of(values(state.tree.parameter))
        return Playing(number, begun, True, begun, 0, position, position)

    def _take_exit(self, stack: Stack, trigger: str | None, values: Values, begun: int) -> bool:
        for rule, target in self.states[stack[-1].state].exits.get(trigger, ()):
            if self._applies(rule, stack[-1], values, begun):
                if len(stack) == MAX_FADING:
                    del stack[self._faintest(stack, begun)]
                stack.append(self._enter(target, values, begun))
                return True
        return False

    def _applies(self, rule: Transition, playing: Playing, values: Values, begun: int) -> bool:
        return bool(
            (rule.after is None or (begun - playing.started) / self._tick_hz >= rule.after)
            and (not rule.at_end or self.states[playing.state].cycles(playing, begun) >= 1.0 - _NEARLY)
            and (rule.when is None or values(rule.when))
            and (rule.unless is None or not values(rule.unless))
        )

    def _faintest(self, stack: Stack, begun: int) -> int:
        """The one that shows least, whose loss makes the smallest jump."""
        shares = [1.0]
        for later in stack[1:]:
            fade = self._fade(later, begun)
            shares = [*(share * (1.0 - fade) for share in shares), fade]
        return shares.index(min(shares))


def at_rest(name: str) -> float:
    """Stands in for an entity that cannot be asked."""
    return 0.0
