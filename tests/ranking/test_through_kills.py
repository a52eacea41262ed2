"""500 ranked matches on real commands, with two gateways, while rooms, gateways and Redis are killed.

Each ticket must get one match, and the ratings must equal openskill's over the results stream. It runs on one Redis,
and on a Cluster of three.
"""

import asyncio
import itertools
import random
from collections import Counter, defaultdict

import pytest

from support.games import write_game
from support.gateways import eventually
from support.ranked import JWT_SETTINGS, rated_alone, sign_in
from support.servers import RedisServer, three_nodes
from support.stacks import Fleet, http
from tickroom.client import join, leaderboard, profile

pytestmark = [pytest.mark.long, pytest.mark.timeout(1500)]

MATCHES, PLAYERS, MATCHES_A_KILL = 500, 24, 40
PATIENCE_S = 120
KEEPS_WRITES = ("--appendonly", "yes", "--appendfsync", "always")

RULES = """
from tickroom import ranking

class Rival(Player["Duel"]):
    card: int = 0

    @command
    def play(self, card: int) -> None:
        self.card, room = card, self.room
        rivals = room.all(Rival)
        if len(rivals) == 2 and all(each.card for each in rivals):
            ranking.report_match(room, "duel", list(rivals), ranks=[each.card for each in rivals])
            for each in rivals:
                ranking.submit_score(room, "cards", each, each.card)
                ranking.add_to_profile(room, each, counters={"games": 1})
            room.over = True

class Duel(Room):
    over: bool = False

    def on_join(self, seat: Seat) -> Rival:
        return Rival()
"""
TOML = f"""
id = "duel"
seats = 2
tick_hz = 0
empty_s = 0
grace_s = {PATIENCE_S}
reserve_s = {PATIENCE_S}
rooms_per_actor = 8
[ladders.duel]
[leaderboards.cards]
keep = "sum"
[profile]
counters = ["games"]
[queues.ranked]
ladder = "duel"
widen_per_s = 20
turn_up_s = {PATIENCE_S}
"""


@pytest.fixture(params=["one Redis", "a Redis Cluster"])
def shards(request, tmp_path):
    folder = tmp_path / "redis"
    folder.mkdir()
    if request.param == "one Redis":
        with RedisServer(folder, *KEEPS_WRITES) as server:
            yield [server]
    else:
        with three_nodes(folder, *KEEPS_WRITES) as nodes:
            yield nodes


@pytest.fixture
def fleet(tmp_path, shards):
    settings = {f"TICKROOM_{name.upper()}": value for name, value in JWT_SETTINGS.items()}
    limits = ("JOINS_PER_ADDRESS", "JOINS_PER_ACCOUNT", "REQUESTS_PER_ADDRESS")
    settings |= {f"TICKROOM_LIMIT_{name}": "1000000" for name in limits}
    with Fleet(tmp_path, TICKROOM_REDIS_URL=shards[0].url, **settings) as fleet:
        gateways = [fleet.add_gateway("east"), fleet.add_gateway("west")]
        fleet.add_node("head", rooms=12, head=True).until_said("has places for")
        fleet.add_warden("warden", spares=3)
        for gateway in gateways:
            gateway.until_said("The gateway is running")
        fleet.deploy(write_game(tmp_path / "duel", RULES, TOML))
        yield fleet


class Players:
    """Any error is fatal: a lost ticket raises one, and a ticket in two matches would have one of them cancelled."""

    def __init__(self, urls):
        self.urls, self.tokens = urls, dict(sign_in(f"Player {number}") for number in range(PLAYERS))
        self.cards = defaultdict(dict)  # by room, then by account
        self.finished = set()
        self.most_matches = 0  # for now, so that play does not outrun the kills
        self._tickets, self._chance = 0, random.Random(21)

    async def play(self, account, urls, on_wait=None):
        self._tickets += 1
        asked = {"token": self.tokens[account], "on_wait": on_wait, "timeout_s": PATIENCE_S}
        async with join(urls, "duel", queue="ranked", **asked) as seat:
            assert account not in self.cards[seat.room]
            card = self.cards[seat.room][account] = self._chance.randint(1, 4)
            await seat.command("play", card=card)
            while not seat.latest.room.over:
                await seat.snapshot()
            self.finished.add(seat.room)

    async def keep_playing(self, account):
        while self._tickets < 2 * MATCHES:
            if self._tickets < 2 * self.most_matches:
                await self.play(account, self._chance.sample(self.urls, 2))
            else:
                await asyncio.sleep(0.1)


class Killer:
    """Each kill is a SIGKILL, of a process that the fleet started."""

    def __init__(self, fleet, shards):
        self.kills = Counter()
        self._fleet, self._shards, self._gateways = fleet, itertools.cycle(shards), itertools.cycle(fleet.urls)

    def gateway(self):
        service = self._fleet.services[next(self._gateways)]
        service.crash()
        service.start().until_said("The gateway is running")
        self.kills["gateway"] += 1

    def redis(self):
        shard = next(self._shards)
        shard.kill()
        shard.start()
        self.kills["redis"] += 1

    def rooms(self):
        ours = {each.pid: each for each in self._fleet.services["head"].family()}
        for _ in range(100):
            status, _, listing = http("GET", f"{self._fleet.url}/v1/rooms", token=self._fleet.operator_token)
            hosts = [each["pid"] for each in listing["rooms"] if each["players"]] if status == 200 else []
            if pid := next((each for each in hosts if each in ours and ours[each].is_running()), None):
                ours[pid].kill()
                self.kills["actor"] += 1
                return


async def all_results(fleet):
    results, after = [], ""
    while True:
        address = f"{fleet.url}/v1/games/duel/results?limit=500{after}"
        page = (await asyncio.to_thread(http, "GET", address, None, fleet.operator_token))[2]
        if not page["results"]:
            return results
        results, after = results + page["results"], f"&cursor={page['cursor']}"


async def test_ratings_are_openskills_and_every_ticket_has_one_match(fleet, shards, record_property):
    urls = list(fleet.urls.values())
    players, killer, heard = Players(urls), Killer(fleet, shards), []

    async def kill_in_turn():
        turns = itertools.cycle([killer.rooms, killer.redis, killer.gateway])
        for due in range(MATCHES_A_KILL // 2, MATCHES - MATCHES_A_KILL, MATCHES_A_KILL):
            players.most_matches = due + MATCHES_A_KILL * 3 // 4
            await eventually(lambda due=due: len(players.finished) >= due, f"match {due}", 2 * PATIENCE_S)
            await asyncio.to_thread(next(turns))
        players.most_matches = MATCHES

    early, late, *_ = players.tokens
    async with asyncio.TaskGroup() as group:
        group.create_task(players.play(early, urls, heard.append))
        await eventually(lambda: heard, "the first ticket")
        await asyncio.to_thread(killer.gateway)  # the one that it waits on
        await eventually(lambda: heard[-1].waited_s > 3, "seconds to pass")
        group.create_task(players.play(late, urls))
    assert [set(cards) for cards in players.cards.values()] == [{early, late}]

    async with asyncio.TaskGroup() as group:
        group.create_task(kill_in_turn())
        for account in players.tokens:
            group.create_task(players.keep_playing(account))
    assert min(killer.kills[each] for each in ("actor", "redis", "gateway")) >= 3, killer.kills
    assert Counter(map(len, players.cards.values())) == {2: MATCHES}

    async def all_is_delivered():  # a profile's change is a match's last effect
        profiles = [await profile(urls, "duel", token=token) for token in players.tokens.values()]
        return sum(each["counters"]["games"] for each in profiles) >= 2 * MATCHES

    await eventually(all_is_delivered, "the outboxes", PATIENCE_S)
    results = await all_results(fleet)
    assert sorted(each["room"] for each in results) == sorted(players.cards)
    for result in results:
        cards, match = players.cards[result["room"]], result["match"]
        places = {account: 1 + (card > min(cards.values())) for account, card in cards.items()}
        assert {account: rank for (account,), rank in zip(match["teams"], match["ranks"], strict=True)} == places

    expected = rated_alone(results)
    board = {each["account"]: each["score"] for each in (await leaderboard(urls, "duel", "cards", limit=99))["entries"]}
    for account, token in players.tokens.items():
        played = [cards[account] for cards in players.cards.values() if account in cards]
        kept = await profile(urls, "duel", token=token)
        rating = kept["ratings"]["duel"]
        assert [rating["mu"], rating["sigma"]] == expected[account]
        assert (rating["matches"], kept["counters"]["games"], board[account]) == (len(played), len(played), sum(played))
    record_property("kills", killer.kills)
