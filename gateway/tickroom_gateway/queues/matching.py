"""Who plays whom. It does no I/O and reads no clock.

Parties stand in a line by rating. In the order of their wait, each looks at its nearest neighbours in that line, and at
a bounded number of them. So a pass costs one sort, and a fixed amount for each ticket.

Parties of equal size are then swapped between the teams, to even them out. After a cancelled match, bots wait up to
`REGROUP_S` more, so that those who come back can meet again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from typing import Any

SPARE_NEIGHBOURS = 24  # looked at beyond those that a match needs, in case parties do not fit together
MAX_TRIES = 500  # at placing parties, for one match
MAX_SWAPS = 8  # to even out its teams
REGROUP_S = 5  # those who lost a match come back a moment apart, and bots must not take the first of them


@dataclass(slots=True)
class Party:
    """Players who go in one team. One who came alone is a party of one."""

    accounts: Sequence[str]
    rating: float  # the mean of theirs
    since_ms: int
    front: bool = False
    entered_ms: int = 0  # later than `since_ms` if it has kept the wait of an earlier ticket


Teams = list[list[Party]]


def find_matches(parties: Sequence[Party], queue: Mapping[str, Any], now_ms: int) -> Iterator[Teams | None]:
    """Yields each match, and None for each party that finds none, so that the caller can pause between any two."""
    line = _Line(parties)
    turns = sorted(range(len(parties)), key=[each.since_ms for each in line.parties].__getitem__)
    for place in sorted(turns, key=[not each.front for each in line.parties].__getitem__):
        if line.is_taken[place]:
            continue
        teams = _match_for(line, place, queue, now_ms)
        if teams is None:
            yield None
            continue
        for taken in (each for team in teams for each in team):
            line.take(taken)
        yield _evened([[line.parties[each] for each in team] for team in teams])


class _Line:
    """Parties by rating, linked so that those who have been matched cost nothing to pass."""

    def __init__(self, parties: Sequence[Party]) -> None:
        self.parties = sorted(parties, key=lambda party: party.rating)
        self.is_taken = [False] * len(parties)
        self._lower = list(range(-1, len(parties)))
        self._higher = list(range(1, len(parties) + 2))

    def take(self, place: int) -> None:
        lower, higher = self._lower[place], self._higher[place]
        self._higher[lower], self._lower[higher] = higher, lower  # each list has a spare last item, for either end
        self.is_taken[place] = True

    def nearest(self, place: int, window: float, most: int) -> list[int]:
        """The party itself, and then its neighbours, as long as all of them are within `window` of each other."""
        parties, found = self.parties, [place]
        rating = lowest = highest = parties[place].rating
        lower, higher = self._lower[place], self._higher[place]
        while len(found) < most:
            down = lower >= 0 and highest - parties[lower].rating <= window
            up = higher < len(parties) and parties[higher].rating - lowest <= window
            if down and (not up or rating - parties[lower].rating <= parties[higher].rating - rating):
                found.append(lower)
                lowest, lower = parties[lower].rating, self._lower[lower]
            elif up:
                found.append(higher)
                highest, higher = parties[higher].rating, self._higher[higher]
            else:
                break
        return found


def _match_for(line: _Line, place: int, queue: Mapping[str, Any], now_ms: int) -> list[list[int]] | None:
    waited_s = max(0, now_ms - line.parties[place].since_ms) / 1000
    window = min(queue["window"] + queue["widen_per_s"] * waited_s, queue["max_window"])
    places = line.nearest(place, window, queue["teams"] * queue["team_size"] + SPARE_NEIGHBOURS)
    sizes = [len(line.parties[each].accounts) for each in places]
    teams = _fill(sizes, queue["teams"], queue["team_size"])
    if teams is None and _takes_bots(line.parties[place], queue.get("agents_after_s", queue["bots_after_s"]), now_ms):
        teams = _spread(sizes, queue["teams"], queue["team_size"])
    return teams and [[places[each] for each in team] for team in teams]


def _takes_bots(party: Party, after_s: float | None, now_ms: int) -> bool:
    if after_s is None:
        return False
    return now_ms >= max(party.since_ms + 1000 * after_s, party.entered_ms + 1000 * min(after_s, REGROUP_S))


def _fill(sizes: Sequence[int], count: int, team_size: int) -> list[list[int]] | None:
    """Full teams of indexes into `sizes`, with the first of them, and preferring the earlier."""
    teams: list[list[int]] = [[] for _ in range(count)]
    free = [team_size] * count
    still_to_come = [*accumulate(reversed(sizes), initial=0)][::-1]
    dead_ends: set[tuple[int, ...]] = set()

    def place_from(index: int, needed: int) -> bool:
        if not needed:
            return True
        if still_to_come[index] < needed or len(dead_ends) >= MAX_TRIES or (index, *sorted(free)) in dead_ends:
            return False
        size = sizes[index]
        for team in [free.index(room) for room in sorted(set(free)) if room >= size]:
            free[team] -= size
            teams[team].append(index)
            if place_from(index + 1, needed - size):
                return True
            free[team] += size
            teams[team].pop()
        if index and place_from(index + 1, needed):
            return True
        dead_ends.add((index, *sorted(free)))
        return False

    return teams if place_from(0, count * team_size) else None


def _spread(sizes: Sequence[int], count: int, team_size: int) -> list[list[int]]:
    """Whoever fits, on opposing teams as far as may be. Bots make up the rest."""
    teams: list[list[int]] = [[] for _ in range(count)]
    free = [team_size] * count
    for index, size in enumerate(sizes):
        team = free.index(max(free))
        if free[team] >= size:
            free[team] -= size
            teams[team].append(index)
    return teams


def _evened(teams: Teams) -> Teams:
    """Swaps parties of one size between the strongest team and the weakest, while that brings them closer."""
    for _ in range(MAX_SWAPS):
        weak, strong = min(teams, key=_strength), max(teams, key=_strength)
        gap = _strength(strong) - _strength(weak)
        gaps = {
            (i, j): abs(gap - 2 * (strong[i].rating - weak[j].rating) * len(weak[j].accounts))
            for i, j in product(range(len(strong)), range(len(weak)))
            if len(strong[i].accounts) == len(weak[j].accounts)
        }
        if min(gaps.values(), default=gap) > gap - 1e-9:
            break
        i, j = min(gaps, key=gaps.__getitem__)
        strong[i], weak[j] = weak[j], strong[i]
    return teams


def _strength(team: Sequence[Party]) -> float:
    return sum(party.rating * len(party.accounts) for party in team)
