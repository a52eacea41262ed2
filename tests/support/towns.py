"""The town starter under stress: its shop as a process that can be stopped at each step, and crowds in its portals."""

import asyncio
import contextlib
import random
import shutil
import sqlite3
import sys
from collections import Counter
from pathlib import Path

from support.gateways import eventually
from support.stacks import OPERATOR_TOKEN, Service
from tickroom import TickroomError, starters
from tickroom.client import Transfer, join

TOWN = Path(starters.__file__).parent / "town"
DROPPED = "input_dropped"  # by a room that keeps being killed

# The starter's own backend, made to freeze once at the step that a file names.
STOPPING = f"""
import os, pathlib, signal, sys
sys.dont_write_bytecode = True
sys.path.insert(0, {str(TOWN)!r})
import backend

def reach(step):
    wanted = pathlib.Path("stop-at")
    if wanted.exists() and wanted.read_text() == step:
        wanted.unlink()
        os.kill(os.getpid(), signal.SIGSTOP)

class Shop(backend.Shop):
    async def handle(self, request):
        reply = await super().handle(request)
        await reply.prepare(request)
        await reply.write_eof()
        reach("answered")
        return reply

    def charge(self, *purchase):
        reach("asked")
        coins = super().charge(*purchase)
        reach("charged")
        return coins

class Backend(backend.Backend):
    async def command_character(self, *arguments, id):
        await super().command_character(*arguments, id=id)
        reach("delivered")

backend.Shop, backend.Backend = Shop, Backend
backend.main()
"""


class ShopProcess(Service):
    def __init__(self, folder, url, token=OPERATOR_TOKEN):
        command = [sys.executable, "-c", STOPPING]
        super().__init__(folder / "shop.log", command=command, TICKROOM_URL=url, TICKROOM_OPERATOR_TOKEN=token)
        self.stop_at = folder / "stop-at"

    async def open(self):
        await asyncio.to_thread(self.start().until_said, "The shop is open")

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.log.parent / ".shop.sqlite")) as books:
            return books.execute(sql).fetchall()


def roomy_town(folder, dungeon_seats, tick_hz):
    """The starter's rules, with slower ticks and larger dungeons, so that a crowd fits on a small machine."""
    settings = shutil.copytree(TOWN, folder / "town") / "game.toml"
    text = settings.read_text().replace("tick_hz = 20", f"tick_hz = {tick_hz}\ngrace_s = 120\nreserve_s = 120")
    settings.write_text(text.replace("seats = 8", f"seats = {dungeon_seats}").replace("120.0", "3600.0"))
    return settings.parent


async def cross(seat):
    """Asks until the portal takes the seat to another room. Returns how often it had to ask again."""
    for again in range(100):
        try:
            await seat.command("travel")
        except TickroomError as error:
            if error.code == DROPPED:
                continue
            if error.code != "transferred":
                raise
        async for event in seat.events():
            if isinstance(event, Transfer):
                return again
            # A full bag is told of too. Asking again for that could send a hero who has crossed straight back.
            if getattr(event, "name", "") == "Told" and event.data["text"].startswith("The portal does not open"):
                break
    raise seat.reason or AssertionError("The portal never opened.")


async def crowd(url, backend, players, crossings, kill_a_room, kill_every):
    """Players cross both ways, and pass items through the ground, while a room is killed every so many crossings.

    Returns what was counted, the accounts, and the ids of the items that were given out.
    """
    counts, accounts, items, chance = Counter(), [], [], random.Random(8)
    doors, ready = asyncio.Semaphore(8), asyncio.Barrier(players)

    async def play():
        async with contextlib.AsyncExitStack() as seated:
            async with doors:
                seat = await seated.enter_async_context(join(url, "town", timeout_s=120))
                accounts.append(seat.account)
                for item in (f"{seat.account}-{number}" for number in range(3)):
                    items.append(item)
                    gift = {"item": {"id": item, "name": "sword"}}
                    await backend.command_character(seat.account, "receive", gift, id=item)
            await ready.wait()
            for _ in range(crossings):
                if seat.game["kind"] == "town":  # a dungeon ends, with all that lies in it
                    await _drop_and_walk(seat, chance)
                counts.update(refused=await cross(seat))
                counts[f"to {seat.game['kind']}"] += 1

    async def kill():
        while True:
            due = (counts["kills"] + 0.5) * kill_every
            await eventually(lambda: counts["to town"] + counts["to dungeon"] >= due, "crossings", 600)  # noqa: B023
            if await kill_a_room(chance):
                counts["kills"] += 1
                print(dict(counts), flush=True)
            await asyncio.sleep(0.05)

    async with asyncio.TaskGroup() as tasks:
        killing = tasks.create_task(kill())
        await asyncio.wait([tasks.create_task(play()) for _ in range(players)])
        killing.cancel()
    return counts, accounts, items


async def _drop_and_walk(seat, chance):
    if bag := seat.latest.me.bag:
        try:
            await seat.command("drop", item=chance.choice(bag).id)
        except TickroomError as error:
            assert error.code == DROPPED
    if chance.random() < 0.5:
        seat.send(x=0.5)
        for _ in range(3):
            await seat.snapshot()
        seat.send(x=0.0)


async def places_of_items(backend, accounts, snapshots):
    """By item: the accounts and rooms that have it."""
    places = {}
    for account in accounts:
        for item in (await backend.account(account)).character["bag"]:
            places.setdefault(item["id"], []).append(account)
    for room, snapshot in snapshots.items():
        for loot in [each for each in snapshot["entities"] if each["kind"] == "Loot"]:
            places.setdefault(loot["item"]["id"], []).append(room)
    return places
