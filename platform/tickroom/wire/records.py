"""One class's rows as records, in one version of the protocol."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tickroom.wire.binary import uint
from tickroom.wire.codes import codes_change
from tickroom.wire.floats import floats_change, vec3_change
from tickroom.wire.messages import LAYERS, OWNER, PUBLIC, SHOW, SPAWN, TEAM
from tickroom.wire.patches import PatchEncoder
from tickroom.wire.steps import GridSteps
from tickroom.wire.values import Encoder, change_encoder, encoder, has_parts

if TYPE_CHECKING:
    from tickroom.sim.edits import Edit

Row = tuple[Any, ...]
Edits = dict[int, "list[Edit] | None"]
# Takes the value before the held one, or None if the client may not know it, then the held one and the new one.
FieldChange = Callable[[Any, Any, Any], bytes]


def operation(code: int) -> bytes:
    return uint(code * 2 + 1)


class _Column:
    """Encodes a field's changes. Positions are most of what is sent, so compiled code calls their encoders directly."""

    def __init__(self, index: int, bit: int, field: Mapping[str, Any], version: int, steps: bool) -> None:
        self.index, self.bit = index, bit
        self._steps = steps
        is_vector, grid = field["type"]["t"] == "vec3", field["grid"]
        self._grid = GridSteps(grid) if is_vector and grid else None
        self._is_free_vector = is_vector and not grid and version > 1
        self._encode = _field_change(field["type"], grid, version)

    def change(self, earlier: Any, held: Any, new: Any) -> bytes:
        if self._grid is not None:
            return self._grid.of_vec3(held, new)
        known = None if earlier is held or earlier == held else earlier
        return vec3_change(known, held, new, self._steps) if self._is_free_vector else self._encode(known, held, new)


class ClassCodec:
    """`index` is 0 for the room, and counts entity classes from 1. `mutable` holds the columns that hold a `Root`.

    `steps` allows a shorter form of vectors, which every client that can read a grid knows.
    """

    def __init__(
        self, index: int, fields: Sequence[Mapping[str, Any]], mutable: set[int], version: int, steps: bool
    ) -> None:
        self._openers = [operation(SPAWN + index), operation(SHOW + TEAM), operation(SHOW + OWNER)]
        self._wholes: list[list[tuple[int, Encoder]]] = [[], [], []]
        self._changes: list[list[_Column]] = [[], [], []]
        self._edited: dict[int, Callable[[Any, list[Edit] | None], bytes]] = {}
        sent = [(column, each) for column, each in enumerate(fields) if each["visible"] in LAYERS]
        for position, (column, each) in enumerate(sent):
            if each["type"]["t"] == "grid":
                self._wholes[PUBLIC].append((column, _grid_header))
                continue
            layer, whole = LAYERS.index(each["visible"]), encoder(each["type"], each["grid"])
            if column in mutable:
                self._edited[column] = _edited(each["type"], version)
                whole = _of_root(whole)
            self._wholes[layer].append((column, whole))
            self._changes[layer].append(_Column(column, 2 << position, each, version, steps))

    def whole(self, layer: int, row: Row) -> bytes:
        return self._openers[layer] + b"".join([encode(row[column]) for column, encode in self._wholes[layer]])

    def change(self, layer: int, earlier: Row, old: Row, new: Row, edits: Edits) -> bytes:
        """`earlier` is the row before `old`, for a client that was sent that change too, or else is `old`."""
        mask, values = 0, b""
        for column in self._changes[layer]:
            held, value = old[column.index], new[column.index]
            if held is not value:
                if held != value:
                    change = column.change(earlier[column.index], held, value)
                    mask, values = mask | column.bit, values + change if mask else change
            elif edits and column.index in edits:
                mask |= column.bit
                values += self._edited[column.index](held, edits[column.index])
        return uint(mask) + values if mask else b""


def layers_of(fields: Sequence[Mapping[str, Any]]) -> list[int]:
    """The layers of a class that have fields in them, beside the public one."""
    return [PUBLIC, *(layer for layer in (TEAM, OWNER) if any(each["visible"] == LAYERS[layer] for each in fields))]


def _grid_header(root: Any) -> bytes:
    from tickroom.wire.grids import grid_header  # only a game with a grid loads numpy for it

    return grid_header(root.value)


def _of_root(whole: Encoder) -> Encoder:
    return lambda root: whole(root.plain())


def _edited(kind: Mapping[str, Any], version: int) -> Callable[[Any, list[Edit] | None], bytes]:
    patches = PatchEncoder(kind)
    if version == 1:
        return lambda root, _: patches.whole(root.plain())
    return lambda root, edits: uint(0) + patches.whole(root.plain()) if edits is None else patches.encode(edits)


def _field_change(kind: Mapping[str, Any], grid: float | None, version: int) -> FieldChange:
    plain = change_encoder(kind, grid)
    if version > 1 and not grid:
        if kind["t"] == "quat":
            return floats_change
        if kind["t"] == "float":
            return lambda earlier, held, new: floats_change(None if earlier is None else (earlier,), (held,), (new,))
        if kind.get("codes"):
            return lambda _, held, new: codes_change(held, new)
        if has_parts(kind):  # a tuple or a frozen record, which clients cannot tell from a list or a record
            return lambda _, held, new: uint(0) + plain(held, new)
    return lambda _, held, new: plain(held, new)
