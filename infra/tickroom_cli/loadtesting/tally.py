"""What one generator counts besides times: its seats' traffic, and how well it kept up."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

LATE_SHARE = 0.01  # a generator that is late for more of the time than this moves a 99th percentile
BUSY_SHARE = 0.6  # of a core, while it was late: below this it was mostly waiting for one


@dataclass
class Tally:
    bytes_down: int = 0
    bytes_up: int = 0
    cancelled: int = 0  # times that a user's match was
    seated_s: float = 0
    watched_s: float = 0
    cpu_s: float = 0
    late_s: float = 0
    late_cpu_s: float = 0

    def watch(self, elapsed_s: float, cpu_s: float, is_late: bool) -> None:
        """Counts one nap of a watcher. A slow server leaves a generator idle, so only its own trouble makes it late."""
        self.watched_s += elapsed_s
        self.cpu_s += cpu_s
        if is_late:
            self.late_s += elapsed_s
            self.late_cpu_s += cpu_s

    def add(self, counts: Mapping[str, float]) -> None:
        for name, count in counts.items():
            setattr(self, name, getattr(self, name) + count)

    def take(self) -> dict[str, float]:
        """The counts so far, which then start again from nothing."""
        counts = dict(vars(self))
        vars(self).update(vars(Tally()))
        return counts

    @property
    def late_share(self) -> float:
        return self.late_s / self.watched_s if self.watched_s else 0

    @property
    def cpu_share(self) -> float:
        return self.cpu_s / self.watched_s if self.watched_s else 0

    @property
    def is_limit(self) -> bool:
        return self.late_share > LATE_SHARE

    @property
    def was_busy(self) -> bool:
        return self.late_cpu_s > BUSY_SHARE * self.late_s
