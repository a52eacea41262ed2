"""Follows each character through the journals: it is in one room at a time, and arrives as it last left."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tickroom.sim.journal import Entry, Join
from tickroom.sim.outcome import HandBack, Outcome
from tickroom.sim.seats import read_character
from tickroom_actors.store.homes import Home
from tickroom_cli.drilling.evidence import Broken


@dataclass
class Hold:
    account: str
    room: str
    lease: int
    from_ms: int
    arrived: bytes | None
    until_ms: int | None = None
    left: bytes | None = None


class Custody:
    def __init__(self) -> None:
        self.holds: list[Hold] = []
        self._open: dict[tuple[str, str], Hold] = {}

    def stepped(self, room: str, entry: Entry, outcome: Outcome) -> None:
        for join, answer in zip(entry.arrivals, outcome.answers, strict=True):
            if isinstance(join, Join) and join.lease and not answer.error and (room, join.account) not in self._open:
                hold = self._open[room, join.account] = Hold(
                    join.account, room, join.lease, entry.now_ms, join.character
                )
                self.holds.append(hold)
        for back in outcome.effects:
            if isinstance(back, HandBack) and back.character is not None and (room, back.account) in self._open:
                hold = self._open.pop((room, back.account))
                hold.until_ms, hold.left = entry.now_ms, back.character

    def check(self, homes: Mapping[str, Home], ended_ms: int) -> Iterator[Broken]:
        for account in dict.fromkeys(hold.account for hold in self.holds):
            first, *later = sorted(
                (each for each in self.holds if each.account == account), key=lambda each: each.lease
            )
            last = first
            for hold in later:
                yield from _check_move(last, hold)
                last = hold
            if account in homes:
                yield from _check_home(last, homes[account], ended_ms)


def _check_move(old: Hold, new: Hold) -> Iterator[Broken]:
    who = f"The character of {new.account}"
    if old.lease == new.lease or old.until_ms is None or old.until_ms > new.from_ms:
        yield Broken("character_doubled", f"{who} was in the rooms {old.room} and {new.room} at once.", new.from_ms)
    elif changed := _changed(old.left, new.arrived):
        message = f"{who} reached room {new.room} without the {changed} with which it left room {old.room}."
        yield Broken("character_lost", message, new.from_ms)


def _check_home(last: Hold, home: Home, at_ms: int) -> Iterator[Broken]:
    who = f"The character of {last.account}"
    if home.room:
        yield Broken("character_lost", f"{who} did not come home from room {home.room} when it was recalled.", at_ms)
    elif last.until_ms is None:
        yield Broken("character_doubled", f"{who} is at home, and still in room {last.room}.", at_ms)
    elif changed := _changed(last.left, home.character):
        yield Broken("character_lost", f"{who} came home without the {changed} with which it left {last.room}.", at_ms)


def _changed(left: bytes | None, arrived: bytes | None) -> str | None:
    before, after = (read_character(each)["fields"] for each in (left, arrived))
    return next((f"`{name}`" for name in {**before, **after} if repr(before.get(name)) != repr(after.get(name))), None)
