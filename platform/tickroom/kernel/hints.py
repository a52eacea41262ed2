"""Resolves annotations, some of which only a type checker can read.

A result's annotation names one type, which must exist at run time. If the type of a parameter or of a NamedTuple's
field does not exist then, the compiler takes the type of its value.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints

from tickroom.kernel.classes import definer
from tickroom.kernel.types import is_record


@dataclass(frozen=True)
class Unresolved:
    """An annotation that means nothing at run time, such as a name imported under `TYPE_CHECKING`."""

    text: str


def resolve(annotation: Any, module: dict[str, Any], inner: Mapping[str, Any]) -> Any:
    holder: Any = SimpleNamespace(__annotations__={"hint": annotation})
    try:
        hint = get_type_hints(holder, module, dict(inner))["hint"]
        hash(hint)
    except Exception:  # an annotation is any expression
        return Unresolved(str(getattr(annotation, "__forward_arg__", annotation)))
    return hint


def field_hints(record: Any) -> list[Any]:
    """Of a NamedTuple's fields, in order. One that leads back to the record names no type of a fixed size."""
    return [Any if _leads_to(record, hint, set()) else hint for hint in _written_hints(record)]


def _leads_to(record: type, hint: Any, seen: set[type]) -> bool:
    if not is_record(hint):
        return any(_leads_to(record, inner, seen) for inner in get_args(hint))
    if hint is record or hint in seen:
        return hint is record
    seen.add(hint)
    return any(_leads_to(record, inner, seen) for inner in _written_hints(hint))


def _written_hints(record: Any) -> list[Any]:
    made: Any = definer(record, "_fields")
    annotations = getattr(made, "__annotations__", {})
    module = vars(sys.modules[made.__module__]) if made.__module__ in sys.modules else {}
    return [resolve(annotations.get(name, Any), module, {}) for name in record._fields]
