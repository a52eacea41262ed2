"""Rewrites a save or a character for another build. It works on a copy, so a refusal leaves the original whole.

Added fields take their defaults. Anything else needs a higher `version` and the game's `migrate`. A rollback uses the
newer build's `migrate_back`, and then leaves out what the older build has no place for, though never from a character.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tickroom.errors import TickroomError
from tickroom.rules import budget
from tickroom.rules.entity import Player
from tickroom.rules.fields import REQUIRED, Field
from tickroom.rules.migration import CHARACTER, TIMER, Saved
from tickroom.rules.types import Decoding, EntityGone, InvalidValue
from tickroom.sim.compatibility import widens
from tickroom.sim.packing import pack, unpack_each
from tickroom.sim.seats import SeatState, read_character
from tickroom.sim.timers import Timer

if TYPE_CHECKING:
    from tickroom.bundle.game import Game, RoomKind

MIGRATE_UNITS = 10_000_000  # for each thing


def refused(cause: str) -> TickroomError:
    return TickroomError("migration_refused", cause)


class Migrator:
    """Calls the right build's hook, if the versions differ. `newer` is the build that a rollback leaves."""

    def __init__(self, game: Game, newer: Game | None = None) -> None:
        self.target: int = game.build.manifest["version"]
        self.rollback = newer is not None
        self._game = game
        self._newer = newer

    def apply(self, kind: str, fields: dict[str, Any], version: int) -> Saved:
        saved = Saved(kind, fields, version, self.target)
        game, hook = self._hook(version)
        if hook is not None:
            try:
                with budget.metered(budget.Meter(MIGRATE_UNITS, game.build.manifest["tunables"])):
                    hook(saved)
            except (Exception, budget.OverBudget) as error:
                file, line = game.modules.place_of(error) or game.modules.start_of(hook)
                raise refused(f"{file}:{line}: {hook.__name__} failed on a {kind}: {error!r}") from error
        return saved

    def _hook(self, version: int) -> tuple[Game, Callable[[Saved], None] | None]:
        if version < self.target:
            return self._game, getattr(self._game.modules.rules, "migrate", None)
        if version == self.target or self._newer is None:
            return self._game, None
        rules = self._newer.modules.rules
        if hasattr(rules, "migrate") and not hasattr(rules, "migrate_back"):
            raise refused(f"Version {version} has a migrate but no migrate_back, so it cannot be undone.")
        return self._newer, getattr(rules, "migrate_back", None)

    def current_character(self, stored: bytes | None) -> bytes:
        """An account that has none gets a blank one of this version."""
        return self.character(stored) or pack(read_character(None, self.target))

    def character(self, stored: bytes | None) -> bytes | None:
        """Outside a rollback, one from a newer version stays as it is."""
        character = read_character(stored)
        version = character["version"]
        if stored is None or version == self.target or (version > self.target and not self.rollback):
            return stored
        fields = self.apply(CHARACTER, character["fields"], version).fields if character["fields"] else {}
        try:
            return pack(character | {"version": self.target, "fields": fields})
        except (TypeError, ValueError, OverflowError) as error:
            raise refused(f"migrate left something in a character that cannot be saved: {error}") from None


class RoomMigration:
    def __init__(self, migrator: Migrator, kind: RoomKind, saved: dict[str, Any]) -> None:
        self._migrator = migrator
        self._kind = kind
        self._saved = saved
        self._before: dict[str, dict[str, Any]] = saved["schema"]["classes"]
        self._rows = {object_id: (name, row) for object_id, name, row in unpack_each(saved["rows"])}
        self._seats = {seat.entity: seat for seat in (SeatState(*each) for each in saved["seats"]) if seat.entity}
        self._rests = {entity: self._rest_of_character(seat) for entity, seat in self._seats.items()}
        self._classes: dict[int, Any] = {}
        self._fitting: set[tuple[str, Any]] = set()  # the old and new classes whose types have been compared

    def migrated(self) -> dict[str, Any]:
        saved = self._saved
        if saved["schema"]["tick_hz"] != self._kind.tick_hz:
            raise refused("tick_hz differs, and a room cannot change it: its timers and clients count in ticks.")
        if saved["version"] > self._migrator.target and not self._migrator.rollback:
            raise refused(f"The room was saved by version {saved['version']}, and this is {self._migrator.target}.")
        kept = {object_id: self._thing(object_id, name, row) for object_id, (name, row) in self._rows.items()}
        rows = [self._row(object_id, thing) for object_id, thing in kept.items() if object_id in self._classes]
        timers = [self._timer(Timer(*each)) for each in saved["timers"] if each[4] in self._classes]
        return saved | {
            "rows": b"".join(map(pack, rows)),
            "timers": [timer for timer in timers if timer is not None],
            "seats": [self._seat(SeatState(*each)) for each in saved["seats"]],
        }

    def _thing(self, object_id: int, name: str, row: list[Any]) -> Saved:
        fields = dict(zip(self._before[name], row, strict=True))
        thing = self._migrator.apply(name, fields, self._saved["version"])
        cls = self._kind.declared.entities.get(thing.kind) if object_id else self._kind.declared.room
        if cls is None and not (thing.dropped or self._migrator.rollback):
            raise self._needs_migrate(name, "the class is gone")
        if cls is not None and not (thing.dropped and object_id):
            self._classes[object_id] = cls
            self._check_types(name, cls, thing)
        return thing

    def _check_types(self, name: str, cls: Any, thing: Saved) -> None:
        """With no `migrate`, a field is refused for its type, whatever its value in this one room."""
        if self._saved["version"] != self._migrator.target or self._migrator.rollback:
            return
        if (name, cls) in self._fitting:
            return
        self._fitting.add((name, cls))
        for key, (described, _) in self._before[name].items():
            if key in cls._fields and not widens(described, cls._fields[key].type.describe()):
                raise self._needs_migrate(f"{name}.{key}", "its type has changed")

    def _row(self, object_id: int, thing: Saved) -> list[Any]:
        cls = self._classes[object_id]
        for key in () if self._migrator.rollback else sorted(thing.fields.keys() - cls._fields.keys()):
            raise self._needs_migrate(f"{cls.__name__}.{key}", "the field is gone")
        if object_id in self._rests:  # so that the character keeps a field which this build does not write back
            held = self._held(object_id) & thing.fields.keys()
            self._rests[object_id]["fields"] |= {key: thing.fields[key] for key in sorted(held)}
        return [object_id, cls.__name__, [self._value(object_id, each, thing) for each in cls._fields.values()]]

    def _value(self, object_id: int, field: Field, thing: Saved) -> Any:
        label = f"{self._classes[object_id].__name__}.{field.name}"
        # A character field that is new to this room may have a value already, from another room or build.
        carried = self._rests[object_id]["fields"] if field.declared.character and object_id in self._rests else {}
        fields = carried | thing.fields
        if field.name not in fields and field.declared.default is REQUIRED:
            raise self._needs_migrate(label, "it is new, and has no default")
        try:
            plain = fields[field.name] if field.name in fields else field.type.encode(field.declared.default)
            value = field.type.decode(plain, Decoding(self._stand_in, lenient=self._migrator.rollback))
            return field.type.encode(value)
        except InvalidValue as error:
            raise self._needs_migrate(label, error.message) from None

    def _stand_in(self, entity_id: int) -> Any:
        """Enough of an entity for a reference to be checked."""
        if not entity_id or entity_id not in self._classes:
            return None
        entity = object.__new__(self._classes[entity_id])
        entity._blank()
        entity._id = entity_id
        return entity

    def _argument(self, entity_id: int) -> Any:
        """A number that was never an entity's id stays a number, and so is refused rather than taken for gone."""
        return self._stand_in(entity_id) if 0 < entity_id < self._saved["next"]["entity"] else entity_id

    def _timer(self, timer: Timer) -> Timer | None:
        cls = self._classes[timer.owner]
        fields = {"owner": cls.__name__, "method": timer.method, "arguments": timer.arguments}
        thing = self._migrator.apply(TIMER, fields, self._saved["version"])
        method = getattr(cls, str(thing.fields.get("method")), None)
        if thing.dropped or (method is None and self._migrator.rollback):
            return None
        label = f"A timer for {cls.__name__}.{timer.method}"
        if method is None:
            raise self._needs_migrate(label, "the method is gone")
        signature, given = self._kind.signature(method), thing.fields.get("arguments")
        if self._migrator.rollback and isinstance(given, dict):
            given = {name: value for name, value in given.items() if name in signature.arguments}
        try:
            arguments = signature.encode(
                signature.decode(given, Decoding(self._argument, lenient=self._migrator.rollback))
            )
        except EntityGone:
            return None  # it would not have fired
        except InvalidValue as error:
            raise self._needs_migrate(label, error.message) from None
        return timer._replace(method=method.__name__, arguments=arguments)

    def _seat(self, seat: SeatState) -> list[Any]:
        if seat.entity:
            if not issubclass(self._classes.get(seat.entity, object), Player):
                raise refused(f"The player of seat {seat.id} would be lost. Give its Saved the kind of a Player.")
            seat.character = pack(self._rests[seat.entity])
        return list(vars(seat).values())

    def _held(self, entity_id: int) -> set[str]:
        """The character fields that a player's body had."""
        return {key for key, (_, is_character) in self._before[self._rows[entity_id][0]].items() if is_character}

    def _rest_of_character(self, seat: SeatState) -> dict[str, Any]:
        """Without the fields that the player's body holds: those are migrated with it, and only once."""
        character, held = read_character(seat.character), self._held(seat.entity)
        character["fields"] = {key: value for key, value in character["fields"].items() if key not in held}
        return read_character(self._migrator.character(pack(character)))

    def _needs_migrate(self, label: str, cause: str) -> TickroomError:
        same = self._saved["version"] == self._migrator.target
        advice = "Raise `version` in game.toml, and write `migrate`." if same else "`migrate` must see to it."
        return refused(f"{label}: {cause}. {'Write `migrate_back`.' if self._migrator.rollback else advice}")
