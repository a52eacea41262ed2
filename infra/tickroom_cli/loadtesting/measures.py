"""What a load test times, and the thresholds that can be put on it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from tickroom.errors import TickroomError


class Measure(Enum):
    """The name is its key in thresholds and JSON; the value is its row in locust's tables."""

    guest = "new guest"
    queue = "wait for a match"
    join = "join"
    storm = "join in a storm"
    spectate = "join as a spectator"
    resume = "resume after a drop"
    ack = "input to acknowledgement"
    command = "command to reply"
    gap = "frame gap"
    seat = "seat lost"
    recall = "recall"
    deploy = "live deploy"
    rollback = "rollback"
    lag = "generator lag"


PERCENTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
STATISTICS = (*PERCENTILES, "max", "failures")
TOTALS = ("failures", "bytes_down", "bytes_up")


class Threshold(NamedTuple):
    figure: str  # one of TOTALS, or MEASURE.STATISTIC
    most: float

    def judge(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        """A figure that was never measured misses its threshold."""
        measure, _, statistic = self.figure.partition(".")
        value = summary["measures"].get(measure, {}).get(statistic) if statistic else summary[measure]
        return {"figure": self.figure, "max": self.most, "value": value, "ok": value is not None and value <= self.most}


def parse_thresholds(text: str) -> list[Threshold]:
    """From `ack.p99=150,gap.max=500`. No failure is allowed unless the text says otherwise."""
    most: dict[str, float] = {"failures": 0}
    for each in filter(None, re.split(r"[,\s]+", text)):
        figure, _, number = each.partition("=")
        measure, _, statistic = figure.partition(".")
        if figure not in TOTALS and not (measure in Measure.__members__ and statistic in STATISTICS):
            raise TickroomError(
                "invalid_plan",
                f"--max knows no figure {figure!r}. Give one of {', '.join(TOTALS)}; or one of "
                f"{', '.join(Measure.__members__)}, then a dot and one of {', '.join(STATISTICS)}.",
            )
        try:
            most[figure] = float(number)
        except ValueError:
            most[figure] = math.nan
        if not 0 <= most[figure] < math.inf:
            raise TickroomError("invalid_plan", f"--max {figure} needs a number of 0 or more, as in {figure}=100.")
    return [Threshold(figure, int(value) if value % 1 == 0 else value) for figure, value in most.items()]
