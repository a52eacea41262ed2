"""Puts measurements into locust's statistics, which its web UI, reports and workers all share, and reads them back."""

from __future__ import annotations

import time
from typing import Any, NoReturn

from locust.env import Environment
from locust.stats import RequestStats, StatsError

from tickroom.errors import TickroomError
from tickroom_cli.loadtesting.measures import PERCENTILES, Measure
from tickroom_cli.loadtesting.tally import Tally

NAP_S = 0.01
MAX_MESSAGES = 100  # beyond them, failures are told apart by code alone


def now_ms() -> float:
    return time.monotonic() * 1000


class Recorder:
    def __init__(self, environment: Environment) -> None:
        self.tally = Tally()
        self._environment = environment
        self._messages: set[str] = set()

    def time(self, measure: Measure, milliseconds: float, size: int = 0) -> None:
        self._fire(measure, round(milliseconds), size, None)  # or locust's tables show 15 decimals

    def fail(self, measure: Measure, error: TickroomError) -> None:
        """A failure has no time, or quick refusals would flatter the percentiles."""
        if len(self._messages) < MAX_MESSAGES:
            self._messages.add(error.message)
        self._fire(measure, None, 0, f"{error.code}: {error.message if error.message in self._messages else '…'}")

    def watch_lag(self, limit_ms: float) -> NoReturn:
        """Naps over and over. Whatever delays its waking delays every user's reading of its socket too."""
        before, cpu_before = time.monotonic(), time.process_time()
        while True:
            time.sleep(NAP_S)
            now, cpu = time.monotonic(), time.process_time()
            lag_ms = max(0, now - before - NAP_S) * 1000
            self.tally.watch(now - before, cpu - cpu_before, lag_ms > limit_ms)
            # Not as a request: the totals and their charts are the server's.
            self._environment.stats.get(Measure.lag.value, Measure.lag.name).log(round(lag_ms), 0)
            before, cpu_before = now, cpu

    def _fire(self, measure: Measure, milliseconds: float | None, size: int, error: str | None) -> None:
        self._environment.events.request.fire(
            request_type=measure.name,
            name=measure.value,
            response_time=milliseconds,
            response_length=size,
            exception=error,
        )


def read_measures(stats: RequestStats) -> dict[str, dict[str, Any]]:
    measures = {}
    for measure in Measure:
        entry = stats.entries.get((measure.value, measure.name))
        if entry is not None and entry.num_requests:
            count = entry.num_requests - entry.num_none_requests
            times = {name: entry.get_response_time_percentile(share) for name, share in PERCENTILES.items()}
            times["max"] = entry.max_response_time
            shown = {name: round(value) if count else None for name, value in times.items()}
            measures[measure.name] = {"count": count, **shown, "failures": entry.num_failures}
    return measures


def read_errors(stats: RequestStats) -> list[dict[str, Any]]:
    errors = []
    for each in sorted(stats.errors.values(), key=lambda each: -each.occurrences):
        code, _, message = StatsError.parse_error(each.error).partition(": ")
        errors.append({"measure": each.method, "code": code, "message": message, "count": each.occurrences})
    return errors
