"""What a load test does. The command's options and locust's are both made from these fields."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from tickroom.errors import TickroomError
from tickroom_cli.loadtesting.measures import parse_thresholds

T = TypeVar("T")

DEFAULT_TIME_S = 60
MAX_TIME_S = 86_400
MAX_USERS = 1_000_000
WORKERS_WAIT_S = 60
TIDY_S = 60  # for each of the two waits in which an operator undoes its deploy, once the run is over
FINISH_S = 2 * TIDY_S + 10
LOOPBACK = "127.0.0.1"

TOKENS_HELP = "Sign in with these players' tokens, one a line, and not as guests."
SIGN_HELP = "Sign in with JWTs made from TICKROOM_JWT_SECRET, _ISSUER and _AUDIENCE, and not as guests."


def _option(default: T, help: str, least: float = 0, most: float = MAX_TIME_S) -> T:
    return field(default=default, metadata={"help": help, "range": (least, most)})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Plan:
    game: str = _option("arena", "The game to join.")
    players: int = _option(16, "Users who join, play, drop, return and leave.", most=MAX_USERS)
    spectators: int = _option(0, "Users who watch a room that has players.", most=MAX_USERS)
    recallers: int = _option(0, "Users who play, and then recall their character.", most=MAX_USERS)
    storm: int = _option(0, "Users who all join at the same moment.", most=MAX_USERS)
    storm_every: float = _option(15.0, "Seconds before each storm.", least=1)
    deploy_every: float = _option(0.0, "Seconds before each live deploy, and before its rollback. 0 for none.")
    kind: str = _option("", "The room kind, if not the game's first.")
    room: str = _option("", "Join this named room, and not by quick play.")
    queue: str = _option("", "Wait for matches in this queue, and do not use quick play.")
    options: str = _option("", "Join options, as a JSON object.")
    stay: float = _option(30.0, "Seconds for which a user keeps a seat, on average.", least=0.1)
    drops: float = _option(0.25, "The share of players' visits in which the socket drops.", most=1)
    commands: float = _option(1.0, "Commands that a player sends a second, if the game has any.", most=20)
    rounds: int = _option(0, "End early, once every user has done its job this many times.", most=MAX_USERS)
    lag_limit: float = _option(25.0, "Milliseconds that the generator may run late.", least=1, most=60_000)
    max: str = _option("", "A threshold, such as ack.p99=150. It may be given again.")

    def __post_init__(self) -> None:
        for each in fields(self):
            value, (least, most) = getattr(self, each.name), each.metadata["range"]
            if not isinstance(value, str) and not least <= value <= most:
                raise TickroomError("invalid_plan", f"{flag(each.name)} must be from {least:,} to {most:,}.")
        if not self.seated_users:
            raise TickroomError("invalid_plan", "Give some --players, --spectators, --recallers or --storm.")
        if self.queue and (self.kind or self.room):
            raise TickroomError("invalid_plan", "--queue chooses the room, so give no --kind or --room.")
        if self.queue and self.spectators:
            raise TickroomError("invalid_plan", "--spectators need listed rooms, and --queue makes none.")
        parse_thresholds(self.max)
        self.join_body()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Plan:
        return cls(**{each.name: values[each.name] for each in fields(cls)})

    @property
    def seated_users(self) -> int:
        return self.players + self.spectators + self.recallers + self.storm

    @property
    def users(self) -> int:
        return self.seated_users + (self.deploy_every > 0)

    def join_body(self) -> dict[str, Any]:
        try:
            options = json.loads(self.options or "{}")
        except (ValueError, RecursionError):
            options = None
        if not isinstance(options, dict):
            raise TickroomError("invalid_plan", '--options must be a JSON object, such as {"team": "red"}.')
        body = {"kind": self.kind, "room": self.room, "options": options}
        return {key: value for key, value in body.items() if value}

    def as_arguments(self) -> list[str]:
        return [f"{flag(each.name)}={getattr(self, each.name)}" for each in fields(self)]
