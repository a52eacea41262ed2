"""What a reader must know before trusting a run's figures, and what to do about it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tickroom_cli.loadtesting.plan import Plan
from tickroom_cli.loadtesting.tally import Tally

Notice = tuple[str, str]  # a code, and a message

_PER_CALLER = re.compile(r"too_many_(guests|joins|rooms|unclaimed|requests|sockets): This (address|account) ")
_LIMITS = {"gateway_full": "SOCKETS", "too_many_messages": "MESSAGES_PER_SECOND"}
_NO_ROOMS = {
    "cluster_full": (
        "The cluster had no place for more rooms. Add nodes, raise --rooms on those that have cores to spare, or "
        "send fewer users. If it has places, check with `tickroom status` that a warden is running."
    ),
    "cluster_starting": (
        "The cluster had places for more rooms, but started their actors more slowly than they were asked for. "
        "Raise the warden's --spares, add nodes, or give a longer --ramp."
    ),
}
SIGN_IN = "Give --tokens FILE, or --sign with the gateways' TICKROOM_JWT_SECRET, _ISSUER and _AUDIENCE."
_ADVICE = {
    "connection_closed": (
        "A gateway closes connections unanswered when it is over a limit on them. If it did not stop, raise "
        "TICKROOM_LIMIT_CONNECTIONS_PER_ADDRESS and TICKROOM_LIMIT_CONNECTIONS on the gateways."
    ),
    "generator_sockets": "The generator ran out of sockets: raise `ulimit -n`, or add workers on other machines.",
    "invalid_options": """Give the join options that the game needs, as in --options '{"team": "red"}'.""",
    "guests_refused": SIGN_IN,
    "invalid_token": SIGN_IN,
    "token_expired": SIGN_IN,
    "spectators_full": "The rooms have too few places for spectators: give fewer --spectators, or more --players.",
}


def about_rooms(errors: Sequence[Mapping[str, Any]]) -> list[Notice]:
    codes = {each["code"] for each in errors}
    return [(code, message) for code, message in _NO_ROOMS.items() if code in codes]


def about_errors(errors: Sequence[Mapping[str, Any]]) -> Iterator[Notice]:
    limits = {_LIMITS[each["code"]] for each in errors if each["code"] in _LIMITS}
    for each in errors:
        if found := _PER_CALLER.match(f"{each['code']}: {each['message']}"):
            limits.add(f"{found[1]}_PER_{found[2]}".upper())
    if limits:
        settings = " ".join(f"TICKROOM_LIMIT_{name}=1000000" for name in sorted(limits))
        message = "The gateway held this test to its limits for one caller, which say nothing of its capacity."
        yield "gateway_limit", f"{message} Start the gateways under test with {settings}."
    for code in dict.fromkeys(each["code"] for each in errors if each["code"] in _ADVICE):
        yield code, _ADVICE[code]


def about_generators(tallies: Sequence[Tally], lag_limit_ms: float, lacked_rooms: bool) -> Iterator[Notice]:
    """A cluster that is short of rooms takes every core that it shares, so a wait for one is then no news."""
    if late := [each for each in tallies if each.is_limit and (each.was_busy or not lacked_rooms)]:
        worst = max(late, key=lambda each: each.late_share)
        if worst.was_busy:
            cure = "It was using all of its one core: spread the users over more with --workers."
        else:
            cure = "It was waiting for a core: run it on a machine that the server and other programs do not share."
        who = "It" if len(tallies) == 1 else f"Of {len(tallies)} workers, the worst"
        yield (
            "generator_limit",
            f"The load generator was a limit, so the times overstate the server's. {who} ran over {lag_limit_ms:g} ms "
            f"late for {worst.late_share:.0%} of the run. {cure}",
        )


def about_matches(tallies: Sequence[Tally]) -> Iterator[Notice]:
    if cancelled := sum(each.cancelled for each in tallies):
        yield (
            "match_cancelled",
            f"Cancelled matches sent users back to the queue, {cancelled:,} in all. A match is cancelled if a player "
            "is refused, takes longer than `reserve_s` to get in, or leaves before all are in, as with a short --stay.",
        )


def about_unused_queues(summary: Mapping[str, Any], queues: Sequence[str]) -> Iterator[Notice]:
    """Rules refuse with any code, so they are the suspect when no other notice explains why every join failed."""
    errors = [each for each in summary["errors"] if each["measure"] in ("join", "storm")]
    is_explained = about_rooms(errors) or any(about_errors(errors))
    if queues and errors and summary["bytes_down"] is None and not is_explained:
        flags = " or ".join(f"--queue {name}" for name in queues)
        yield "not_measured", f"Every join failed. If the rules take only players from a queue, give {flags}."


def about_idle_users(plan: Plan, measures: Mapping[str, Any]) -> Iterator[Notice]:
    if "queue" in measures and not measures.keys() & {"join", "storm"}:
        yield "not_measured", "No match began. It needs enough --players to fill its teams."
        return
    jobs = [
        (plan.players, "join", "No player finished a join."),
        (plan.storm, "storm", "No storm came: the run must outlast --storm-every."),
        (plan.spectators, "spectate", "No spectator found a listed room with players in it."),
        (plan.recallers, "recall", "Nothing was recalled: the game has no characters, or --stay outlasted the run."),
        (plan.deploy_every, "deploy", "No deploy finished: the run must outlast --deploy-every and the deploy."),
    ]
    yield from (("not_measured", message) for wanted, measure, message in jobs if wanted and measure not in measures)
