"""Decides which actors to start, retire, move and kill. It does no I/O, and is given the time.

A spare loads a build ahead of need: first the builds of live rooms, then each game's newest. One more actor is started
for each room that waits, and a surplus is retired after a while. Each goes to the node with the most space for its
size, but not to one whose actors have all fallen silent. Starts are paced by a node's cores, to keep ticks on time.
If a build's actors die as they start, that build is tried less and less often.
"""

from __future__ import annotations

import itertools
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tickroom_actors.cluster.cluster import Node
from tickroom_actors.store.hosts import PROBE, probe_of

SLOW_START_S = 6.0  # shorter starts spares that nobody needs; longer leaves rooms waiting on a node that has died
START_LIMIT_S = 60.0
FORKS_PER_CPU = 4  # about a second's work. Fewer idle the cores between surveys; more make ticks late
HUNG_S = 20.0  # well past a lease: by then another actor has the room, and this one only takes up space
SURPLUS_S = 30.0  # spares left over from a burst are kept this long, for the next one
BUSY_SHARE = 0.6  # of a node's cores. The rest is for takeovers, starts, and any gateway or Redis beside the rooms
LONGEST_BACKOFF_S = 30.0
LEAST_ROOMS_FOR_A_RESERVE = 4  # in a smaller cluster, the actor kept for recalls would be a third of it

# What a spare is for: a build's id, or one of these.
COLD = ""  # any build, which it has yet to load
RESERVE = "reserve"  # recalls, when the cluster is full

_ANY_NODE = "any"


class Member(NamedTuple):
    """An actor that has lately reported to Redis."""

    node: str  # its name
    purpose: str
    spare: bool
    cores: float = 0.0


class Start(NamedTuple):
    name: str
    node: str | None  # None waits for a place anywhere, which is the demand that an autoscaler sees
    purpose: str


@dataclass(frozen=True)
class Survey:
    nodes: Sequence[Node]
    actors: Collection[str]  # all that Ray has or is starting
    members: Mapping[str, Member]
    current: Sequence[str] = ()  # the builds that new rooms get
    waiting: Sequence[str] = ()  # a build for each room that wants a spare now, the most urgent first
    draining: Collection[str] = ()  # names of nodes
    unfit: Mapping[str, Collection[str]] = field(default_factory=dict)  # by node's name: builds that it cannot run

    def suits(self, node: Node, purpose: str) -> bool:
        """A spare that is for no build in particular may be asked for any."""
        unfit = self.unfit.get(node.name, ())
        return not unfit or purpose not in (COLD, RESERVE, *unfit)

    def node_of(self, actor: str) -> Node | None:
        tag, member = actor.partition("-")[0], self.members.get(actor)
        if tag == _ANY_NODE:
            return next((node for node in self.nodes if member and node.name == member.node), None)
        return next((node for node in self.nodes if node.tag == tag), None)

    @property
    def open_nodes(self) -> list[Node]:
        return [node for node in self.nodes if node.name not in self.draining]

    @property
    def capacity(self) -> int:
        return sum(node.rooms for node in self.open_nodes)

    @cached_property
    def busy(self) -> set[Node]:
        """The nodes whose rooms take so much of their cores that they get no new ones."""
        cores: defaultdict[str, float] = defaultdict(float)
        for member in self.members.values():
            cores[member.node] += member.cores
        return {node for node in self.open_nodes if cores[node.name] > BUSY_SHARE * node.cpus}

    @cached_property
    def places(self) -> int:
        """How many more rooms could run, once those on nodes that are draining have moved."""
        running = Counter(each.node for each in self.members.values() if not each.spare and each.purpose != RESERVE)
        withheld = sum(node.rooms - running[node.name] for node in self.busy)
        return max(0, self.capacity - running.total() - max(withheld, self.capacity >= LEAST_ROOMS_FOR_A_RESERVE))


@dataclass
class Changes:
    start: list[Start] = field(default_factory=list)
    retire: list[str] = field(default_factory=list)  # spares, unless one is claimed meanwhile
    move: list[str] = field(default_factory=list)  # actors whose rooms should go elsewhere
    kill: list[str] = field(default_factory=list)


@dataclass
class _Seen:
    """What the pool remembers of an actor."""

    heard: float
    purpose: str = COLD
    has_reported: bool = False
    needed: float = 0.0


class _Want(NamedTuple):
    purpose: str
    urgent: bool = False  # a cold spare will do
    leaver: str | None = None


class Pool:
    """Keeps up to `spares` idle actors and a reserve, plus one for each room that is waiting or has to move."""

    def __init__(self, spares: int) -> None:
        self._spares = spares
        self._seen: dict[str, _Seen] = {}
        self._backoffs: dict[str, tuple[float, float]] = {}  # purpose: (pause, until)

    def pardon(self, now: float) -> None:
        """After an outage of Redis or Ray, a silence says nothing about an actor."""
        for seen in self._seen.values():
            seen.heard = now

    def plan(self, survey: Survey, now: float) -> Changes:
        self._listen(survey, now)
        plan = Changes(kill=[actor for actor in survey.actors if self._is_lost(actor, survey, now)])
        spares = {actor: member for actor, member in sorted(survey.members.items()) if member.spare}
        # A busy node keeps its spares, for takeovers, only while no new room could be given one.
        closed = {*survey.draining, *(node.name for node in survey.busy if survey.places)}
        plan.retire = [actor for actor, member in spares.items() if member.node in closed]
        supply = {actor: member.purpose for actor, member in spares.items() if actor not in plan.retire}
        supply |= self._coming(survey, now)
        wants = self._wants(survey)
        unmet = []
        for want in wants:
            actor = _take(supply, want)
            if actor is None:
                unmet.append(want)
                continue
            self._seen[actor].needed = now
            if want.leaver and actor in spares:  # a room leaves only when it has somewhere to go
                plan.move.append(want.leaver)
        in_the_way = len(unmet) - sum(_vacancies(survey).values())
        plan.retire += self._surplus([actor for actor in supply if actor in spares], in_the_way, survey, now)
        plan.start = self._place(unmet, survey, now) + self._ask_for_more(survey)
        plan.start += _probes(survey, plan.start)
        self._seen |= {start.name: _Seen(now, start.purpose, needed=now) for start in plan.start}
        return plan

    def _listen(self, survey: Survey, now: float) -> None:
        for actor in self._seen.keys() - set(survey.actors):
            gone = self._seen.pop(actor)
            if not gone.has_reported and not actor.startswith(_ANY_NODE):  # perhaps its build kills whatever loads it
                pause = min(LONGEST_BACKOFF_S, 2 * self._backoffs.get(gone.purpose, (0.25, 0))[0])
                self._backoffs[gone.purpose] = (pause, now + pause)
        for actor in survey.actors:
            seen = self._seen.setdefault(actor, _Seen(now, needed=now))
            if member := survey.members.get(actor):
                if not seen.has_reported:
                    self._backoffs.pop(seen.purpose, None)
                seen.heard, seen.has_reported = now, True
                if not member.spare:
                    seen.needed = now

    def _is_lost(self, actor: str, survey: Survey, now: float) -> bool:
        seen = self._seen[actor]
        if not actor.startswith(_ANY_NODE) and survey.node_of(actor) is None:
            return True  # it was sent to a node that has since died
        return now - seen.heard > (HUNG_S if seen.has_reported else START_LIMIT_S)

    def _starting(self) -> list[str]:
        return [actor for actor, seen in self._seen.items() if not seen.has_reported]

    def _trusted(self, survey: Survey) -> dict[Node, int]:
        """Vacancies, without those of a node whose actors have all fallen silent, for as long as another has any.

        A machine that has hung or lost power refuses no connection, so Ray takes far longer to give it up.
        """
        reported = {survey.node_of(actor) for actor, seen in self._seen.items() if seen.has_reported}
        silent = reported - set(map(survey.node_of, survey.members))
        vacancies = _vacancies(survey)
        if survey.places:
            vacancies = {node: free for node, free in vacancies.items() if node not in survey.busy}
        heard = {node: free for node, free in vacancies.items() if node not in silent}
        return heard if any(heard.values()) else vacancies

    def _coming(self, survey: Survey, now: float) -> dict[str, str]:
        trusted = self._trusted(survey)
        return {
            actor: self._seen[actor].purpose
            for actor in self._starting()
            if now - self._seen[actor].heard < SLOW_START_S and survey.node_of(actor) in trusted
        }

    def _wants(self, survey: Survey) -> list[_Want]:
        """The spares that there should be, the most needed first, and no more than there are places for."""
        hosts = {actor: member for actor, member in sorted(survey.members.items()) if not member.spare}
        leavers = [actor for actor, member in hosts.items() if member.node in survey.draining]
        wants = [_Want(build, urgent=True) for build in survey.waiting if not build.startswith(PROBE)]
        for actor in leavers:
            wants.append(_Want(COLD if hosts[actor].purpose == RESERVE else hosts[actor].purpose, True, actor))
        hosted = [build for build, _ in Counter(member.purpose for member in hosts.values()).most_common()]
        builds = [build for build in dict.fromkeys([*hosted, *survey.current]) if build != RESERVE]
        ahead = max(1, self._spares - 1)  # the last is cold, for whichever build has no spare of its own
        standing = itertools.chain(builds[:ahead], [COLD], itertools.cycle(builds))
        wants += map(_Want, itertools.islice(standing, self._spares))
        places = survey.capacity - (len(hosts) - len(leavers))
        if survey.capacity >= LEAST_ROOMS_FOR_A_RESERVE and RESERVE not in hosted and places > 0:
            return [*wants[: places - 1], _Want(RESERVE)]
        return wants[: max(0, places)]

    def _surplus(self, unwanted: list[str], in_the_way: int, survey: Survey, now: float) -> list[str]:
        useful = {COLD, *survey.current, *survey.waiting}
        useful |= {member.purpose for member in survey.members.values() if not member.spare}
        return [
            actor
            for index, actor in enumerate(unwanted)
            if index < in_the_way
            or survey.members[actor].purpose not in useful
            or now - self._seen[actor].needed > SURPLUS_S
        ]

    def _place(self, unmet: list[_Want], survey: Survey, now: float) -> list[Start]:
        """Fills the emptiest nodes first, and starts few at once on each."""
        vacancies = self._trusted(survey)
        busy = Counter(map(survey.node_of, self._starting()))
        starts = []
        for want in unmet:
            purpose = COLD if want.urgent and want.purpose in self._backoffs else want.purpose
            at_once = {node: _starts_at_once(node, want.urgent) for node in vacancies}
            ready = [node for node, free in vacancies.items() if free and busy[node] < at_once[node]]
            ready = [node for node in ready if survey.suits(node, purpose)]
            if not ready or now < self._backoffs.get(purpose, (0, 0))[1]:
                continue
            node = max(ready, key=lambda each: (vacancies[each] - 0.5) / each.rooms)
            vacancies[node] -= 1
            busy[node] += 1
            starts.append(Start(_name(node.tag), node.id, purpose))
        return starts

    def _ask_for_more(self, survey: Survey) -> list[Start]:
        """When rooms fill the cluster, by count or by load, one actor waits in Ray's queue."""
        has_spare = any(member.spare and member.purpose != RESERVE for member in survey.members.values())
        is_full = not has_spare and not any(_vacancies(survey).values())
        if self._starting() or not (is_full or (survey.busy and not survey.places)):
            return []
        return [Start(_name(_ANY_NODE), None, COLD)]


def is_at_rest(survey: Survey, plan: Changes) -> bool:
    """Whether there are spares and nothing else: no room, none wanted, and no actor on its way in or out."""
    spares = {actor for actor, member in survey.members.items() if member.spare}
    return bool(spares) and spares == set(survey.actors) and not survey.waiting and plan == Changes()


def _take(supply: dict[str, str], want: _Want) -> str | None:
    fitting = (actor for actor, purpose in supply.items() if purpose == want.purpose or (want.urgent and not purpose))
    actor = min(fitting, key=lambda each: supply[each] != want.purpose, default=None)
    if actor is not None:
        del supply[actor]
    return actor


def _starts_at_once(node: Node, urgent: bool) -> int:
    """A plain start takes a core for a second, and a fork for a fifth of that."""
    if node.forks:
        return FORKS_PER_CPU * node.cpus if urgent else node.cpus
    return node.cpus if urgent else max(1, node.cpus // 2)


def _probes(survey: Survey, starts: list[Start]) -> list[Start]:
    """An actor for each empty node whose packages a deploy wants to know."""
    used = {node.id for node in map(survey.node_of, survey.actors) if node} | {start.node for start in starts}
    empty = [node for node in survey.open_nodes if node.rooms and node.id not in used]
    return [Start(_name(node.tag), node.id, COLD) for node in empty if probe_of(node.name) in survey.waiting]


def _vacancies(survey: Survey) -> dict[Node, int]:
    used = Counter(map(survey.node_of, survey.actors))
    return {node: max(0, node.rooms - used[node]) for node in survey.open_nodes}


def _name(tag: str) -> str:
    return f"{tag}-{secrets.token_hex(6)}"
