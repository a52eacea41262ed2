"""The kinds of user who take a seat."""

from __future__ import annotations

import contextlib
import random
import time
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from locust import User, task
from locust.env import Environment

from tickroom.errors import TickroomError
from tickroom.wire.paths import api_path
from tickroom_cli.loadtesting.api import REQUEST_S, Api, RetryableError
from tickroom_cli.loadtesting.generator import Generator
from tickroom_cli.loadtesting.measures import Measure
from tickroom_cli.loadtesting.queueing import wait_for_match
from tickroom_cli.loadtesting.recorder import now_ms
from tickroom_cli.loadtesting.seat import Seat

PAUSE_S = 1.0  # between visits, and away after a drop; a user who stays for less waits for less
MAX_BACKOFF_S = 60

_GAME_OVER = ("room_ended", "kicked")  # the rules may end any visit so
_LOST_MATCH = ("match_cancelled", "room_ended", "room_not_found", "seat_gone")  # on the way to its seat
_HOPELESS = (
    *("game_not_found", "game_closed", "kind_mismatch", "invalid_request", "invalid_options", "invalid_url"),
    *("guests_refused", "invalid_token", "token_expired", "unauthorized", "forbidden"),
    *("too_few_tokens", "token_missing", "host_not_trusted", "queue_not_found"),
)


class MatchCancelledError(Exception):
    """Another player did not get in. If that was a failure, it is counted for that player."""


class TickroomUser(User):
    """Does its job over and over. A failure is counted under the measure that was being taken."""

    abstract = True
    generator: ClassVar[Generator]
    doing: Measure

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self.plan, self.recorder = self.generator.plan, self.generator.recorder
        self.rounds = 0

    @property
    def api(self) -> Api:
        return Api(self.host or "")

    def do_job(self) -> bool:
        """Whether there was anything to do."""
        raise NotImplementedError

    @task
    def round(self) -> None:
        try:
            if self.do_job():
                self._count_round()
        except MatchCancelledError:
            self.recorder.tally.cancelled += 1
        except TickroomError as error:
            self.recorder.fail(self.doing, error)
            self._count_round()
            if error.code in _HOPELESS:
                self.generator.give_up(error)
            wait_s = error.wait_s if isinstance(error, RetryableError) else PAUSE_S
            time.sleep(min(MAX_BACKOFF_S, wait_s) * random.uniform(1, 1.25))
        self.pause()

    def rooms_in_play(self) -> list[Any]:
        plan = self.plan
        path = api_path("games", plan.game, "rooms", limit=500 if plan.room else 100)
        listed = self.api.request("GET", path)["rooms"]
        rooms = [each for each in listed if each["players"] and each["state"] == "live"]
        return [each for each in rooms if plan.room in ("", each["name"]) and plan.kind in ("", each["kind"])]

    def _count_round(self) -> None:
        self.rounds += 1
        if self.rounds == self.plan.rounds:
            self.generator.user_done()

    def pause(self) -> None:
        time.sleep(min(PAUSE_S, self.plan.stay / 2) * random.uniform(0.5, 1.5))


class SeatedUser(TickroomUser):
    abstract = True
    doing = Measure.join
    _token: str | None = None

    def on_stop(self) -> None:
        if self._token:
            self.generator.accounts.give_back(self._token)

    def sign_in(self) -> str:
        if self._token is None and self.generator.accounts.are_guests:
            self.doing, asked_ms = Measure.guest, now_ms()
            self._token = str(self.api.request("POST", "/v1/guests", {})["token"])
            self.recorder.time(Measure.guest, now_ms() - asked_ms)
        elif self._token is None:
            self.generator.check_trusted(self.api.url)
            self._token = self.generator.accounts.take()
        return self._token

    def stay_s(self) -> float:
        return self.plan.stay * random.uniform(0.5, 1.5)  # spread, or users who came together would leave together

    @contextlib.contextmanager
    def visit(self, measure: Measure, body: Mapping[str, Any]) -> Iterator[Seat]:
        """Times the join up to the first frame. The seat is given up even if the run ends meanwhile."""
        token, api = self.sign_in(), self.api
        seat = Seat(api, self.recorder, None if body.get("spectate") else self.plan.commands)
        self.doing, asked_ms = measure, now_ms()
        if self.plan.queue:
            match = wait_for_match(api, self.plan, token, self.recorder, measure)
            body, asked_ms = {**body, "id": match.room}, match.accepted_ms
        try:
            size = seat.enter(api.request("POST", api_path("games", self.plan.game, "join"), body, token)["url"])
        except TickroomError as error:
            if self.plan.queue and error.code in _LOST_MATCH:
                raise MatchCancelledError from error
            raise
        else:
            self.recorder.time(measure, now_ms() - asked_ms, size)
            self.doing = Measure.seat
            try:
                yield seat
            except TickroomError as error:
                if error.code == "match_cancelled":
                    raise MatchCancelledError from error
                if error.code not in _GAME_OVER:
                    raise
        finally:
            seat.leave()


class Player(SeatedUser):
    """Joins, plays and leaves. In some visits its socket drops, and it returns to the same seat."""

    def do_job(self) -> bool:
        with self.visit(Measure.join, self.plan.join_body()) as seat:
            stay_s = self.stay_s()
            if random.random() < self.plan.drops:
                seat.play(before_s := stay_s * random.uniform(0.2, 0.8))
                seat.drop()
                self.pause()
                self.doing = Measure.resume
                seat.resume()
                self.doing, stay_s = Measure.seat, stay_s - before_s
            seat.play(stay_s)
        return True


class Stormer(SeatedUser):
    """Joins at the same moment as all the others, on every worker, and is gone before the next storm."""

    def do_job(self) -> bool:
        self.sign_in()
        every_s = self.plan.storm_every
        time.sleep(every_s - (time.time() - self.generator.started_at) % every_s)
        with self.visit(Measure.storm, self.plan.join_body()) as seat:
            seat.play(min(self.stay_s(), every_s / 2))
        return True


class Spectator(SeatedUser):
    """Watches a listed room that has players."""

    def do_job(self) -> bool:
        self.sign_in()
        self.doing = Measure.spectate
        if not (rooms := self.rooms_in_play()):
            return False
        try:
            with self.visit(Measure.spectate, {"id": random.choice(rooms)["id"], "spectate": True}) as seat:
                seat.play(self.stay_s())
        except TickroomError as error:
            if error.code not in ("room_ended", "room_not_found"):  # since it was listed
                raise
            return False
        return True


class Recaller(SeatedUser):
    """Plays, and then calls its character home, as a player does who opens the game on another device."""

    def do_job(self) -> bool:
        with self.visit(Measure.join, self.plan.join_body()) as seat:
            seat.play(self.stay_s())
            self.doing, asked_ms = Measure.recall, now_ms()
            if self.api.request("POST", api_path("games", self.plan.game, "recall"), {}, self.sign_in())["room"]:
                home_ms = now_ms()
                if seat.until_closed(REQUEST_S) is None:
                    raise TickroomError("recall_ignored", "The character is home, but its seat is still open.")
                self.recorder.time(Measure.recall, home_ms - asked_ms)
        return True
