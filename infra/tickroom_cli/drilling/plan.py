"""What a drill will do, and in which rooms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from tickroom.bundle.build import Build
from tickroom.errors import TickroomError
from tickroom.rules.hints import near_name
from tickroom_cli.drilling.bots import Venue
from tickroom_cli.drilling.faults import CALM

MOST_SHARING = 3


@dataclass(frozen=True)
class Plan:
    faults: Sequence[str]
    rounds: int
    players: int
    play_s: float
    patience_s: float
    seed: int
    options: Mapping[str, Any]
    claims: Mapping[str, Any]
    queues: Sequence[str]

    def order(self) -> list[str]:
        rng = Random(self.seed)
        return [CALM, *(name for _ in range(self.rounds) for name in rng.sample(self.faults, len(self.faults)))]


def fit_for_drills(build: Build) -> Build:
    """It keeps its journals, and shares actors among so few rooms that bots can fill a cluster."""
    kinds = {name: {**kind, "replay_days": 1.0} for name, kind in build.manifest["kinds"].items()}
    for kind in kinds.values():
        if kind.get("rooms_per_actor", 1) > MOST_SHARING:
            kind["rooms_per_actor"] = MOST_SHARING
    return Build.assemble({**build.manifest, "kinds": kinds}, build.files)


def venues_of(build: Build, queues: Sequence[str]) -> list[Venue]:
    """A match of each queue, and a room of each other kind. At least two, for a character to go between."""
    declared = build.manifest.get("queues", {})
    for name in queues:
        if name not in declared:
            raise TickroomError("queue_not_found", f"{build.game} has no queue {name!r}.{near_name(name, declared)}")
    ways: list[tuple[str, str | None]] = [(declared[name]["kind"], name) for name in queues]
    ways += [(kind, None) for kind in build.manifest["kinds"] if kind not in dict(ways)]
    return [Venue(f"drill-{number}", *way) for number, way in enumerate(ways * 2 if len(ways) == 1 else ways)]
