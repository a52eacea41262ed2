"""Refuses, before any load is sent, a plan that cannot work."""

from __future__ import annotations

from collections.abc import Iterable

from tickroom.errors import TickroomError
from tickroom.rules.hints import near_name
from tickroom_cli.loadtesting.accounts import Accounts, too_few_tokens
from tickroom_cli.loadtesting.api import Api
from tickroom_cli.loadtesting.notices import SIGN_IN
from tickroom_cli.loadtesting.plan import Plan


def check_plan(plan: Plan, api: Api, accounts: Accounts) -> list[str]:
    """Returns the names of the game's queues."""
    try:
        games = {each["id"]: each for each in api.request("GET", "/v1/games")["games"]}
    except TickroomError as error:
        raise TickroomError(error.code, f"{api.url}: {error}") from error
    if plan.game not in games:
        raise TickroomError("game_not_found", f"{api.url} has no game {plan.game!r}. It has: {_names(games)}.")
    game = games[plan.game]
    kinds = {each["name"]: each for each in game["kinds"]}
    if (kind := kinds.get(plan.kind or game["default_kind"])) is None:
        raise TickroomError("invalid_plan", f"{plan.game} has no room kind {plan.kind!r}. It has: {_names(kinds)}.")
    queues: list[str] = game.get("queues", [])  # a gateway of release 0.1.0 has none
    if plan.queue and plan.queue not in queues:
        message = f"{plan.game} has no queue {plan.queue!r}.{near_name(plan.queue, queues)}"
        raise TickroomError("queue_not_found", message)
    if plan.spectators and not kind["spectators"]:
        raise TickroomError("invalid_plan", f"The rooms of {plan.game} take no spectators.")
    if accounts.are_guests and not game["guests"]:
        raise TickroomError("guests_refused", f"{plan.game} takes no guests. {SIGN_IN}")
    if 0 < len(accounts.listed) < plan.seated_users:
        raise too_few_tokens(len(accounts.listed))
    return queues


def _names(named: Iterable[str]) -> str:
    return ", ".join(named) or "none"
