"""What a check reports."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message} [{self.code}]"


@dataclass
class Findings:
    """Of one room kind on one level, entered directly or through one queue."""

    kind: str
    level: str
    queue: str | None = None
    players: int = 0
    ticks: int = 0
    peak_handler_units: int = 0
    peak_tick_units: int = 0
    save_bytes: int = 0
    frame_bytes: int = 0
    bytes_per_player_s: int = 0
    problems: list[Problem] = field(default_factory=list)

    def add(self, problem: Problem) -> None:
        """A fault that repeats every tick is told once."""
        place = (problem.code, problem.file, problem.line)
        if all((each.code, each.file, each.line) != place for each in self.problems):
            self.problems.append(problem)


def room_label(kind: str, level: str, queue: str | None) -> str:
    return f"kind {kind}, level {level}" + (f", queue {queue}" if queue else "")
