"""What a player does, made up from the schema that its room sent."""

from __future__ import annotations

import math
from random import Random

from tickroom.wire.inputs import InputCodec
from tickroom.wire.messages import MAX_PENDING_COMMANDS
from tickroom.wire.session import Reply, Session
from tickroom_cli.checking.guesses import guess_arguments

STEER_EVERY_MS = 500


class Bot:
    def __init__(self, session: Session, commands_per_s: float, now_ms: float) -> None:
        self._session, self._commands_per_s, self._rng = session, commands_per_s, Random()
        self._steer_ms = now_ms
        self._command_ms = now_ms + self._pause_ms()
        self.commands: dict[int, float] = {}  # when each that awaits its reply was sent

    @property
    def due_ms(self) -> float:
        return min(self._steer_ms, self._command_ms)

    def act(self, now_ms: float) -> None:
        schema, rng = self._session.game["schema"], self._rng
        if now_ms >= self._steer_ms:
            self._steer_ms = now_ms + STEER_EVERY_MS
            if schema["input"]:
                self._session.send(InputCodec(schema["input"]).random(rng))
        if now_ms >= self._command_ms:
            self._command_ms = now_ms + self._pause_ms()
            if schema["commands"] and self._session.snapshot and len(self.commands) < MAX_PENDING_COMMANDS:
                name = rng.choice(sorted(schema["commands"]))
                ids = [each.id for each in self._session.snapshot.entities]
                arguments = guess_arguments(schema["commands"][name], rng, ids)
                self.commands[self._session.command(name, arguments)] = now_ms

    def waited_ms(self, reply: Reply, now_ms: float) -> float:
        return now_ms - self.commands.pop(reply.seq)

    def _pause_ms(self) -> float:
        return self._rng.uniform(500, 1500) / self._commands_per_s if self._commands_per_s else math.inf
