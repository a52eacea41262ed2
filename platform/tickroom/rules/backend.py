"""What rules use to reach beyond their room: replies from a studio's services, and the far ends of portals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic

from typing_extensions import TypeVar

T = TypeVar("T", default=None)


@dataclass(frozen=True)
class Reply(Generic[T]):
    """How a `room.call` ended. Annotate a handler's argument as `Reply[Receipt]` to have the body checked."""

    value: T | None
    error: str | None = None
    """A code: the service's own, `timeout`, `unknown_service`, `invalid_reply` and so on."""
    message: str = ""

    @property
    def ok(self) -> bool:
        return self.error is None


@dataclass(frozen=True)
class Destination:
    """A room of this game: the one with a `name`, made if need be; the one with an `id`; or else any of its `kind`."""

    kind: str
    name: str | None = None
    id: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """Join options, as a client would give them."""
