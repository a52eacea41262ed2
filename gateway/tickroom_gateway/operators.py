"""The one place that decides what an operator's token may do."""

from __future__ import annotations

import hmac
from enum import Enum

from tickroom.errors import TickroomError


class Scope(Enum):
    READ = "read"
    BACKEND = "backend"
    DEPLOY = "deploy"
    ADMIN = "admin"


class Operators:
    def __init__(self, token: str | None) -> None:
        self._scopes = {token.encode(): frozenset(Scope)} if token else {}

    def grants(self, token: str, scope: Scope) -> bool:
        given = token.encode()
        return any(hmac.compare_digest(given, known) and scope in scopes for known, scopes in self._scopes.items())

    def refusal(self) -> TickroomError:
        if not self._scopes:
            return TickroomError("forbidden", "This gateway was started without TICKROOM_OPERATOR_TOKEN.")
        return TickroomError("invalid_token", "This route needs the operator's token, and that is not it.")
