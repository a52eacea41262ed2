"""From what a policy returns to controls and commands, and back again."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tickroom.agents.unrolled import unrolled
from tickroom.errors import TickroomError
from tickroom.rules.hints import near_name
from tickroom.wire.inputs import INT_LIMIT, POINT_LIMIT_M, POINT_STEPS, TURN_STEPS, InputCodec, Lane, Packed
from tickroom.wire.session import as_json

MAX_CHOICES = 1024  # of one command; with more, it is no default action
OPEN_END = 100  # where a point's metres, or an int, end for an agent if the rules set no bound

_BUTTONS = ("held", "press")


@dataclass(init=False)
class Command:
    """One of the player's commands, as an action. Arguments are as a client sends them."""

    name: str
    arguments: dict[str, Any]

    def __init__(self, name: str, /, **arguments: Any) -> None:
        self.name, self.arguments = name, as_json(arguments)


Choice = Mapping[str, Any] | Command | None  # controls by name, a command, or doing nothing


Deed = tuple[Packed, Command | None]  # what an action comes to; a NamedTuple takes ten times as long to make


class Actions:
    """An action is `width` numbers from -1 to 1, or an index into `choices`, or a pair if there are both."""

    def __init__(self, schema: Mapping[str, Any], listed: Sequence[Choice] | None) -> None:
        self.codec = InputCodec(schema["input"])
        self._commands = schema["commands"]
        self._scales = [_scale(lane) for lane in self.codec.lanes] if listed is None else []
        self.width = len(self._scales)
        self._scaled = _scaler(self._scales)
        self.choices: list[Choice] = (
            [None, *_every_command(self._commands)] if listed is None else self._checked(listed)
        )
        if self.width and self.choices == [None]:
            self.choices = []
        self._deeds = [self._spelled_out(each) for each in self.choices]

    def read(self, action: Any) -> Deed:
        """It also takes a `Choice` itself, so a policy is not bound to the list."""
        is_array = type(action) is np.ndarray
        if not is_array and (action is None or isinstance(action, Command | Mapping)):
            return self._spelled_out(action)
        try:
            if not self.choices:
                return self._scaled(*(action.tolist() if is_array else action)), None
            if not self.width:
                return self._chosen(action)
            numbers, index = action
            return self._scaled(*(numbers.tolist() if type(numbers) is np.ndarray else numbers)), self._chosen(index)[1]
        except (TypeError, ValueError, OverflowError, AttributeError) as error:
            raise TickroomError("invalid_action", f"An action is {self._form()}, not {action!r:.80}.") from error

    def nearest(self, controls: Packed, command: Command | None) -> Any:
        """The action that is most like what a player did."""
        pairs = zip(controls, self._scales, strict=False)
        numbers = [2.0 * value - 1 if half is None else (value - mid) / (half or 1) for value, (mid, half) in pairs]
        scaled = np.clip(numbers, -1, 1).astype(np.float32)
        if not self.choices:
            return scaled
        index = min(range(len(self._deeds)), key=lambda at: self._distance(self._deeds[at], controls, command))
        return (scaled, index) if self.width else index

    def random(self, rng: np.random.Generator, mask: Any = None) -> Any:
        numbers = rng.uniform(-1, 1, self.width).astype(np.float32)
        if not self.choices:
            return numbers
        allowed = range(len(self.choices)) if mask is None or not mask.any() else np.flatnonzero(mask)
        index = int(allowed[int(rng.integers(len(allowed)))])
        return (numbers, index) if self.width else index

    def by_name(self, controls: Packed) -> dict[str, Any]:
        return dict(zip(self.codec.names, self.codec.values(self.codec.clamp(controls)), strict=True))

    def _checked(self, listed: Any) -> list[Choice]:
        choices = list(listed) if isinstance(listed, Iterable) and not isinstance(listed, str | Mapping) else []
        if not choices:
            raise TickroomError("invalid_agent", f"ACTIONS is a list of at least one action, not {listed!r:.80}.")
        for at, each in enumerate(choices):
            if not (each is None or isinstance(each, Command | Mapping)):
                message = f"ACTIONS[{at}] must be a dict of controls, a `Command` or None, not {each!r:.80}."
                raise TickroomError("invalid_agent", message)
            try:
                self._spelled_out(each)
            except TickroomError as error:
                raise TickroomError("invalid_agent", f"ACTIONS[{at}] does not suit this game. {error}") from None
        return choices

    def _spelled_out(self, choice: Choice) -> Deed:
        if not isinstance(choice, Command):
            return self.codec.pack(choice or {}), None
        if choice.name not in self._commands:
            known = ", ".join(self._commands) or "none"
            raise TickroomError("invalid_action", f"There is no command {choice.name!r}. This room has: {known}.")
        _check_arguments(choice, self._commands[choice.name]["arguments"])
        return self.codec.rest, choice

    def _chosen(self, index: Any) -> Deed:
        if index != int(index) or not 0 <= index < len(self._deeds):
            raise ValueError(index)
        return self._deeds[int(index)]

    def _form(self) -> str:
        numbers = [f"{self.width} numbers from -1 to 1"] if self.width else []
        index = [f"a whole number from 0 to {len(self.choices) - 1}"] if self.choices else []
        return " paired with ".join(numbers + index)

    def _distance(self, deed: Deed, controls: Packed, command: Command | None) -> tuple[bool, bool, float]:
        (listed_controls, listed_command), gap = deed, 0.0
        for lane, ours, theirs in zip(self.codec.lanes, listed_controls, controls, strict=True):
            apart = abs(ours - theirs)
            gap += ((min(apart, TURN_STEPS - apart) if lane.type == "angle" else apart) / (_scale(lane)[1] or 1)) ** 2
        return not _covers(listed_command, command), listed_command is not None, gap


def _check_arguments(command: Command, declared: Sequence[Mapping[str, Any]]) -> None:
    """The room would refuse it every time, and a training run would never say so."""
    names = [each["name"] for each in declared]
    for name in command.arguments:
        if name not in names:
            message = f"The command {command.name!r} has no argument {name!r}.{near_name(name, names)}"
            raise TickroomError("invalid_action", message)
    for each in declared:
        if each["required"] and each["name"] not in command.arguments:
            raise TickroomError("invalid_action", f"The command {command.name!r} needs {each['name']!r}.")


def _covers(listed: Command | None, sent: Command | None) -> bool:
    """A client may have sent optional arguments too."""
    if listed is None or sent is None:
        return listed is sent
    return listed.name == sent.name and all(sent.arguments.get(key) == each for key, each in listed.arguments.items())


def _scale(lane: Lane) -> tuple[float, float | None]:
    """A lane's middle, and half its range. A button has none."""
    if lane.type in _BUTTONS:
        return 0.0, None
    limit, reach = INT_LIMIT, OPEN_END
    if lane.type == "point":
        limit, reach = POINT_LIMIT_M * POINT_STEPS, OPEN_END * POINT_STEPS
    low = min(lane.high, 0) - reach if lane.low == -limit else lane.low
    high = max(lane.low, 0) + reach if lane.high == limit else lane.high
    return (low + high) / 2, (high - low) / 2


def _scaler(scales: Sequence[tuple[float, float | None]]) -> Callable[..., Packed]:
    """Takes a number from -1 to 1 for each lane. The room clamps what is out of range, as it does for any client."""
    terms = [
        f"1 if n{at} > 0 else 0," if half is None else f"({mid!r} + {half!r} * n{at}).__round__(),"
        for at, (mid, half) in enumerate(scales)
    ]
    return unrolled(", ".join(f"n{at}" for at in range(len(scales))), f"({' '.join(terms)})", {})


def _every_command(commands: Mapping[str, Any]) -> Iterator[Command]:
    for name, declared in commands.items():
        required = [each for each in declared["arguments"] if each["required"]]
        for arguments in every_value({"t": "record", "fields": required}):
            yield Command(name, **arguments)


def every_value(kind: Mapping[str, Any]) -> list[Any]:
    """All values of a type, in JSON's form. Empty if there are too many to choose from."""
    found: list[Any] = []
    match kind["t"]:
        case "bool":
            found = [False, True]
        case "enum":
            found = list(kind["values"])
        case "int" if "choices" in kind:
            found = list(kind["choices"])
        case "int" if "min" in kind:
            found = list(range(int(kind["min"]), int(kind["max"]) + 1)[: MAX_CHOICES + 1])
        case "optional" if inner := every_value(kind["of"]):
            found = [None, *inner]
        case "tuple":
            found = list(map(list, _combined(kind["items"])))
        case "record":
            names = [each["name"] for each in kind["fields"]]
            combined = _combined([each["type"] for each in kind["fields"]])
            found = [dict(zip(names, each, strict=True)) for each in combined]
    return found if len(found) <= MAX_CHOICES else []


def _combined(kinds: Sequence[Mapping[str, Any]]) -> Iterator[tuple[Any, ...]]:
    return itertools.islice(itertools.product(*map(every_value, kinds)), MAX_CHOICES + 1)
