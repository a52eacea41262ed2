"""What a game's `migrate` is given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

CHARACTER = "character"
TIMER = "timer"


@dataclass
class Saved:
    """One stored thing, in plain form, to be changed in place.

    `kind` is its class's name, `"character"` or `"timer"`; set it to rename a class. `version` is that of the build
    which saved it, and `target` that of the build which will run it.
    """

    kind: str
    fields: dict[str, Any]
    version: int
    target: int
    dropped: bool = False

    def drop(self) -> None:
        """Leaves this entity or timer out."""
        self.dropped = True
