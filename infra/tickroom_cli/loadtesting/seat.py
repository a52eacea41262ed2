"""One seat, from its first socket to its last: the protocol's core, driven by a blocking socket."""

from __future__ import annotations

import json
import math
import random
import time
from collections.abc import Mapping
from typing import Any

from tickroom.errors import TickroomError
from tickroom.wire.replica import Snapshot
from tickroom.wire.session import Reply, Reset, Session
from tickroom_cli.loadtesting.api import Api, RetryableError
from tickroom_cli.loadtesting.bot import Bot
from tickroom_cli.loadtesting.line import Line
from tickroom_cli.loadtesting.measures import Measure
from tickroom_cli.loadtesting.recorder import Recorder, now_ms
from tickroom_cli.loadtesting.stopwatch import OVERDUE_MS, Stopwatch

SILENCE_S = 30  # a room answers pings, so even a turn-based one is never this quiet
RESUME_S = 30
LEAVE_S = 3
MAX_WAIT_MS = 500

# Made-up commands are often refused, and a refusal is an answer. These are not.
_COMMAND_FAILURES = ("rules_failed", "room_busy", "reply_lost", "room_reset")


class Seat:
    def __init__(self, api: Api, recorder: Recorder, commands_per_s: float | None) -> None:
        """With None for `commands_per_s` it only watches."""
        self._api, self._recorder, self._commands_per_s = api, recorder, commands_per_s
        self._session = Session()
        self._stopwatch = Stopwatch(recorder.time)
        self._bot: Bot | None = None
        self._line: Line | None = None
        self._place: tuple[str, int] | None = None
        self._resume_token = ""
        self._has_frame = self._is_playing = False
        self._heard_ms = now_ms()

    def enter(self, url: str) -> int:
        """Opens a socket and waits for the room's state. Returns the bytes that it took."""
        self._line, self._has_frame, self._heard_ms = Line(url), False, now_ms()
        size, end_ms = 0, now_ms() + SILENCE_S * 1000
        while not self._has_frame:
            if now_ms() > end_ms:
                raise RetryableError("room_silent", f"The room sent no frame for {SILENCE_S} s.")
            size += self._exchange(math.inf)[0]
        return size

    def play(self, seconds: float) -> None:
        """A socket that is lost is a failure, and is then replaced as a real client would."""
        end_ms = now_ms() + seconds * 1000
        while now_ms() < end_ms:
            try:
                self._play_until(end_ms)
            except RetryableError as error:
                self._recorder.fail(Measure.seat, error)
                self.drop()
                self.resume()

    def drop(self) -> None:
        if self._line:
            self._line.close()
        self._line = None
        self._session.disconnected()
        if self._bot:  # so that the time away is not put down to the room
            self._bot.commands = dict.fromkeys(self._bot.commands, math.nan)

    def resume(self) -> None:
        end_ms = now_ms() + RESUME_S * 1000
        while True:
            asked_ms = now_ms()
            try:
                size = self.enter(self._api.request("POST", "/v1/resume", {"resume": self._resume_token})["url"])
            except RetryableError as error:
                self.drop()
                if now_ms() + error.wait_s * 1000 > end_ms:
                    raise
                self._recorder.fail(Measure.resume, error)
                time.sleep(max(0.1, error.wait_s) * random.uniform(1, 1.25))
            else:
                return self._recorder.time(Measure.resume, now_ms() - asked_ms, size)

    def until_closed(self, seconds: float) -> str | None:
        """The code with which the socket closes, if it does in time."""
        end_ms = now_ms() + seconds * 1000
        try:
            while now_ms() < end_ms:
                self._exchange(end_ms)
        except TickroomError as error:
            self.drop()
            return error.code
        return None

    def leave(self) -> None:
        """Waits for the room to agree: a seat left behind would be held for its grace period."""
        try:
            if self._line:
                self._session.leave()
                self.until_closed(LEAVE_S)
        finally:
            self.drop()

    def _play_until(self, end_ms: float) -> None:
        tally, self._is_playing = self._recorder.tally, True
        if shown := self._session.snapshot:
            self._stopwatch.frame(shown.tick, self._session.game["tick_hz"], 0, 0, self._heard_ms)
        try:
            while (began_ms := now_ms()) < end_ms:
                if self._bot and self._has_frame:
                    self._bot.act(began_ms)
                down, up = self._exchange(min(end_ms, self._bot.due_ms) if self._bot and self._has_frame else end_ms)
                tally.bytes_down += down
                tally.bytes_up += up
                tally.seated_s += (now_ms() - began_ms) / 1000
                if began_ms - self._heard_ms > SILENCE_S * 1000:
                    raise RetryableError("room_silent", f"The room sent nothing for {SILENCE_S} s.")
        finally:
            self._is_playing = False
            self._stop_timing()

    def _stop_timing(self) -> None:
        stopped_ms = now_ms()
        self._stopwatch.stop(stopped_ms)
        for sent_ms in self._bot.commands.values() if self._bot else ():
            if stopped_ms - sent_ms > OVERDUE_MS:
                self._recorder.time(Measure.command, stopped_ms - sent_ms)

    def _exchange(self, until_ms: float) -> tuple[int, int]:
        """Sends what is due, and reads at most one message. Returns the bytes read and the bytes sent."""
        assert self._line is not None
        session, last_seq, sent_ms = self._session, self._session.input_seq, now_ms()
        output = session.take_output(sent_ms)
        for payload in output:
            self._line.send(payload)
        if session.input_seq > last_seq and self._is_playing:
            self._stopwatch.sent(session.input_seq, sent_ms)
        due_ms = until_ms if session.due_ms is None else min(until_ms, session.due_ms)
        message = self._line.receive(min(MAX_WAIT_MS, due_ms - now_ms()))
        if message is not None:
            self._heard_ms = now_ms()
            if isinstance(message, bytes):
                self._on_binary(message)
            else:
                self._on_notice(json.loads(message))
        return len(message or b""), sum(map(len, output))

    def _on_binary(self, payload: bytes) -> None:
        session, heard_ms = self._session, self._heard_ms
        for happening in session.receive(payload, heard_ms):
            if isinstance(happening, Snapshot):
                self._has_frame = True
                if self._bot is None and self._commands_per_s is not None:
                    self._bot = Bot(session, self._commands_per_s, heard_ms)
                if self._is_playing:
                    tick_hz = session.game["tick_hz"]
                    self._stopwatch.frame(happening.tick, tick_hz, session.acknowledged, len(payload), heard_ms)
            elif isinstance(happening, Reply) and self._bot:
                waited_ms = self._bot.waited_ms(happening, heard_ms)
                if happening.error and happening.error.code in _COMMAND_FAILURES:
                    self._recorder.fail(Measure.command, happening.error)
                elif self._is_playing and not math.isnan(waited_ms):
                    self._recorder.time(Measure.command, waited_ms, len(payload))
            elif isinstance(happening, Reset):
                self._recorder.fail(Measure.seat, TickroomError("room_reset", "The room went back in time."))

    def _on_notice(self, notice: Mapping[str, Any]) -> None:
        if notice.get("type") == "error":
            error = RetryableError if notice.get("retry") else TickroomError
            raise error(notice["error"]["code"], notice["error"]["message"])
        if notice.get("type") == "seat":
            place = (notice["room"], notice["seat"])
            if self._place not in (None, place):  # through a portal
                self._stop_timing()
                self._session, self._bot, self._has_frame = Session(), None, False
            self._place, self._resume_token = place, notice["resume"]
