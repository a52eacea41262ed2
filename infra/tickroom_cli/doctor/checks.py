"""One line of the checklist."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "optional", "todo"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str
    command: str | None = None  # what puts it right


def needed(is_needed: bool) -> Status:
    return "todo" if is_needed else "optional"
