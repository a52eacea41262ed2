"""One room kind's declarations, gathered and checked. Saves, hashes and the wire all follow this one schema."""

from __future__ import annotations

import inspect
import linecache
import re
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from tickroom.engine.move import shared_within
from tickroom.errors import BuildError
from tickroom.physics.shapes import Collider
from tickroom.rules.annotations import Signature, field_error, resolve, source_of, type_of
from tickroom.rules.entity import Entity, Player
from tickroom.rules.fields import REQUIRED, Field
from tickroom.rules.handlers import Derived, is_backend_command, is_command, is_spectator_command
from tickroom.rules.hints import near_name
from tickroom.rules.inputs import Input, controls_of
from tickroom.rules.look import Look
from tickroom.rules.membership import entities_of, parameters_of, predicted_move
from tickroom.rules.record import Event, Notice, Record, RecordType
from tickroom.rules.room import Room
from tickroom.rules.seat import Seat
from tickroom.rules.stateful import Stateful

T = TypeVar("T")
_TAKEN_IN_SNAPSHOTS = ("id", "kind")
_HOOKS = tuple(name for name in vars(Room) if name.startswith("on_"))


class Command(NamedTuple):
    method: Callable[..., Any]
    signature: Signature


def classes_in(modules: Iterable[ModuleType], base: type[T]) -> dict[str, type[T]]:
    """The game's own subclasses of `base`, by name."""
    found: dict[str, type[T]] = {}
    for module in modules:
        for cls in vars(module).values():
            own = isinstance(cls, type) and issubclass(cls, base) and cls.__module__ == module.__name__
            if own and found.setdefault(cls.__name__, cls) is not cls:
                raise BuildError(f"Two classes are named {cls.__name__}. Rename one.", *vars(cls)["_source"])
    return dict(sorted(found.items()))


class Declarations:
    """`still` is for a turn-based kind beside others that tick: the classes with a `move` are theirs."""

    def __init__(self, room: type[Room], modules: Sequence[ModuleType], *, still: bool = False) -> None:
        self.room = room
        self.entities = entities_of(room, classes_in(modules, Entity), classes_in(modules, Room).values(), still)
        self.players = [cls for cls in self.entities.values() if issubclass(cls, Player)]
        for cls in (room, *self.entities.values()):
            resolve(cls)
            _check_class(cls)
        self.grids = [each for each in room._fields.values() if each.type.is_grid]
        self._check_room()
        _check_hooks(room, modules)
        self.input = self._input_class()
        self.controls = controls_of(self.input)
        self.events = {cls: type_of(cls) for cls in ({"Notice": Notice} | _own_events(modules)).values()}
        self.commands = {cls: _commands_of(cls, is_command) for cls in self.players}
        self.spectator_commands = _spectator_commands_of(room)
        self.backend_commands = {cls: _commands_of(cls, is_backend_command) for cls in (room, *self.players)}
        self.options = _options_of(room)

    def describe(self, kernel_fields: Mapping[str, Mapping[str, float | None]]) -> dict[str, Any]:
        """`kernel_fields` gives, by class, the grid of each field that lives in kernel memory."""
        return {
            "room": {"name": self.room.__name__, "fields": _describe_fields(self.room, {})},
            "entities": [
                {
                    "name": name,
                    "player": issubclass(cls, Player),
                    "fields": _describe_fields(cls, kernel_fields.get(name, {})),
                    "collider": cls.collider and cls.collider._describe(),
                    "look": cls.look and cls.look._describe(),
                }
                for name, cls in self.entities.items()
            ],
            "input": [described for _, described in self.controls.values()],
            "events": {cls.__name__: of.describe() for cls, of in self.events.items()},
            "commands": self._describe_seats_commands(),
            "backend_commands": {
                "room": _describe_commands([self.backend_commands[self.room]]),
                "character": _describe_commands(self.backend_commands[cls] for cls in self.players),
            },
            "options": self.options and self.options.describe(),
        }

    def _describe_seats_commands(self) -> dict[str, Any]:
        described = _describe_commands([*self.commands.values(), self.spectator_commands])
        for name in self.spectator_commands:
            described[name]["spectators"] = True
        return described

    def _check_room(self) -> None:
        room = self.room
        if room.on_join is Room.on_join or not self.players:
            raise BuildError(f"{room.__name__} needs an on_join that returns a Player of its own.", *room._source)
        for each in room._fields.values():
            if each.declared.default is REQUIRED:
                raise field_error(room, each, "a room's field needs a default.")
            if each.declared.visible in ("owner", "team"):
                raise field_error(room, each, "a room has no owner or team. Put the field on an entity.")
        for base in room.__mro__:
            for name, value in vars(base).items():
                if hasattr(type(value), "_field_type") and name not in inspect.get_annotations(base):
                    message = f"{room.__name__}.{name} would be neither saved nor sent. Write `{name}: Grid = ...`,"
                    raise BuildError(f"{message} or mark a constant as a ClassVar.", *room._source)
        if inspect.getattr_static(room, "__init__") is not Stateful.__init__:
            message = f"{room.__name__} cannot have an __init__, which every restore would run again. Use on_create."
            raise BuildError(message, *room._source)

    def _input_class(self) -> type[Input]:
        used = {found for cls in self.players for found in parameters_of(cls)[1:2] if isinstance(found, type)} - {Input}
        if len(used) > 1:
            names = " and ".join(sorted(cls.__name__ for cls in used))
            raise BuildError(f"The players of one room share one Input class, not {names}.", *self.room._source)
        return used.pop() if used else Input


def _check_hooks(room: type[Room], modules: Sequence[ModuleType]) -> None:
    """A method named like a hook is a misspelt one, unless the rules use it themselves."""
    code = "".join(line for module in modules for line in linecache.getlines(module.__file__ or ""))
    for name, method in inspect.getmembers(room, inspect.isfunction):
        if not name.startswith("on_") or name in _HOOKS:
            continue
        if not (is_backend_command(method) or is_spectator_command(method) or re.search(rf"\.{name}\b", code)):
            message = f"{room.__name__}.{name} is not a hook, so nothing calls it.{near_name(name, _HOOKS)}"
            raise BuildError(message, *source_of(method))


def _check_class(cls: type[Stateful]) -> None:
    for each in cls._fields.values():
        _check_field(cls, each)
    for name, expected in (("look", Look), ("collider", Collider)) if issubclass(cls, Entity) else ():
        if not isinstance(getattr(cls, name), expected | None):
            message = f"{cls.__name__}.{name} must be a {expected.__name__}(...), or None."
            raise BuildError(message, *cls._source)
    if issubclass(cls, Entity):
        _check_body(cls)
    for name, member in inspect.getmembers(cls):
        if isinstance(member, Derived):
            for source in set(member.sources) - cls._fields.keys():
                message = f"{cls.__name__} has no field {source!r}.{near_name(source, cls._fields)}"
                raise BuildError(message, *source_of(member.build))
        elif not callable(member):
            continue
        elif is_command(member) and not issubclass(cls, Player):
            raise BuildError(f"The command {name!r} must be a method of a Player.", *source_of(member))
        elif is_backend_command(member) and not issubclass(cls, Player | Room):
            raise BuildError(f"The command {name!r} must be a method of a Room or a Player.", *source_of(member))
        elif is_spectator_command(member) and not issubclass(cls, Room):
            raise BuildError(f"The spectators' command {name!r} must be a method of a Room.", *source_of(member))
        elif inspect.iscoroutinefunction(member):
            raise BuildError(f"{name} cannot be async: rules do no I/O. For later, use a timer.", *source_of(member))
        elif inspect.isgeneratorfunction(member) and _is_handler(name, member):
            raise BuildError(f"{name} cannot yield: it would never run. For later, use a timer.", *source_of(member))


def _check_body(cls: type[Entity]) -> None:
    name, collider, move = cls.__name__, cls.collider, predicted_move(cls)
    if shared_within(move) and issubclass(cls, Player):
        raise BuildError(f"{name}'s move cannot be shared: only its own browser knows its input.", *source_of(move))
    if collider and collider.mass and not move:
        message = f"{name}'s collider has a mass, so it needs a @predicted `move` to carry it on after a bump."
        raise BuildError(message, *cls._source)
    if collider and collider.scale is not None:
        scale = cls._fields.get(collider.scale) if isinstance(collider.scale, str) else None
        if scale is None or scale.type.name != "vec3" or scale.declared.visible != "all":
            message = f"{name}'s collider takes its scale from {collider.scale!r}, which must name a Vec3 field"
            raise BuildError(f"{message} that all can see.", *cls._source)


def _is_handler(name: str, member: object) -> bool:
    return name in ("tick", "think", "sees", *_HOOKS) or is_command(member) or is_backend_command(member)


def _check_field(cls: type[Stateful], each: Field) -> None:
    if each.name in _TAKEN_IN_SNAPSHOTS and issubclass(cls, Entity):
        raise field_error(cls, each, "snapshots use this name for the entity itself. Choose another.")
    if each.declared.character:
        if not issubclass(cls, Player):
            raise field_error(cls, each, "only a Player's field can be part of a character.")
        if each.type.has_refs:
            raise field_error(cls, each, "a character leaves the room, so it cannot refer to an entity.")


def _commands_of(cls: type, marked: Callable[[object], bool]) -> dict[str, Command]:
    return {name: Command(method, Signature.of(method)) for name, method in inspect.getmembers(cls, marked)}


def _spectator_commands_of(room: type[Room]) -> dict[str, Command]:
    found = {}
    for name, method in inspect.getmembers(room, is_spectator_command):
        found[name] = Command(method, Signature.of(method, supplied=2))
        hints = typing.get_type_hints(method)
        if [hints.get(each) for each in inspect.signature(method).parameters][1:2] != [Seat]:
            message = f"A spectators' command first takes who sent it: write {name}(self, seat: Seat, ...)."
            raise BuildError(message, *source_of(method))
    return found


def _own_events(modules: Sequence[ModuleType]) -> dict[str, type[Event]]:
    events = classes_in(modules, Event)
    if "Notice" in events:
        raise BuildError(
            "The event Notice carries operators' messages. Choose another name.", *events["Notice"]._source
        )
    return events


def _options_of(room: type[Room]) -> RecordType | None:
    """Read from `on_join(self, seat: Seat[Options])`."""
    try:
        hints = typing.get_type_hints(room.on_join)
    except NameError as error:
        raise BuildError(f"{room.__name__}.on_join: {error}", *source_of(room.on_join)) from None
    hints.pop("return", None)
    declared = [each for hint in hints.values() for each in typing.get_args(hint) if each not in (type(None), Any)]
    if not declared:
        return None
    if not (isinstance(declared[0], type) and issubclass(declared[0], Record)):
        raise BuildError("A seat's options must be a Record.", *source_of(room.on_join))
    resolve(declared[0])
    return RecordType(declared[0])


def _describe_commands(classes: Iterable[Mapping[str, Command]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for commands in classes:
        for name, (method, signature) in commands.items():
            arguments = [
                {"name": key, "type": of.describe(), "required": key in signature.required}
                for key, of in signature.arguments.items()
            ]
            described = {"arguments": arguments, "reply": signature.reply and signature.reply.describe()}
            if found.setdefault(name, described) != described:
                raise BuildError(f"Two commands are named {name!r}, with different types.", *source_of(method))
    return found


def _describe_fields(cls: type[Stateful], grids: Mapping[str, float | None]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "type": each.type.describe(),
            "visible": each.declared.visible,
            "character": each.declared.character,
            "predicted": name in grids,
            "grid": grids.get(name),
        }
        for name, each in cls._fields.items()
    ]
