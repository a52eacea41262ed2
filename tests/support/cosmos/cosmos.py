"""Hosts, gateways and a warden, and the faults that can befall them."""

import asyncio
import functools
import inspect
import itertools
import logging
import random

from support.bank import Client, new_room
from support.cosmos.network import Network
from support.cosmos.processes import CURRENT, Process, VirtualLoop
from support.cosmos.storage import Storage, Wire
from support.waiting import until
from tickroom.errors import TickroomError
from tickroom_actors.base.environment import Environment
from tickroom_actors.client.operations import Operations
from tickroom_actors.client.rooms import Rooms
from tickroom_actors.deploy.deploys import Deploys
from tickroom_actors.host import Host, HostSettings
from tickroom_actors.store import Store
from tickroom_actors.warden.sweeper import Sweeper

EPOCH_MS = 1_800_000_000_000
LIMIT_S = 3600  # of virtual time


class Violation(AssertionError):  # noqa: N818
    """An invariant does not hold."""


class VirtualEnvironment(Environment):
    def __init__(self, cosmos):
        self.cosmos, self.random = cosmos, cosmos.random

    def now_ms(self):
        return self.cosmos.now_ms() + getattr(CURRENT.get(), "skew_ms", 0)

    def cpu_s(self):
        return self.cosmos.cpu_s

    def memory_bytes(self):
        return getattr(CURRENT.get(), "memory_bytes", 0)

    async def off_loop(self, work):
        await self.cosmos.before_load(CURRENT.get())
        return work()

    async def listen(self, accept, address):
        return self.cosmos.network.listen(accept)

    async def dial(self, protocol, address, port):
        await self.cosmos.network.dial(protocol, port)


class Cosmos(logging.Handler):
    """A test may replace `before_redis` and `before_load`, to step in at those awaits."""

    def __init__(self, client, seed=0, mutation=None):
        super().__init__(logging.ERROR)
        self.seed, self.random = seed, random.Random(seed)
        self.world, self.network = VirtualEnvironment(self), Network(self.delay)
        self.storage = Storage(self, client, mutation)
        self.spares, self.limit, self.sweeping, self.slow, self.crashes_expected = 2, 12, True, 0.0, False
        self.hosts, self.processes, self.exits, self.violations = {}, [], [], []
        self.cpu_s = 0.0  # for a test to spend
        self.skew_ms = 0  # of the hosts that start from now on
        self.retiring = False  # whether an idle host makes way for a cold one, when there is no other place
        self._numbers = itertools.count(1)

    def run(self, scenario):
        logging.getLogger("tickroom.room").addHandler(self)
        try:
            with asyncio.Runner(loop_factory=VirtualLoop) as runner:
                self.loop = runner.get_loop()
                self.loop.set_exception_handler(lambda _, context: self.require(False, repr(context)))
                return runner.run(self._run(scenario))
        finally:
            logging.getLogger("tickroom.room").removeHandler(self)
            self.storage.close()

    async def _run(self, scenario):
        self.main = self.gateway("main")
        self.store, self.rooms = self.main.store, self.main.rooms
        self.operations = Operations(self.store, self.rooms)
        warden = self.gateway("warden")
        warden.start(self._keep_spares(warden))
        warden.start(self._sweep(warden))
        self._scenario = self.main.start(scenario(self))
        await asyncio.wait([self._scenario], timeout=LIMIT_S)
        violations, finished = list(self.violations), self._scenario.done()
        await self._end_everything()
        if violations:
            raise Violation(f"seed {self.seed}: {violations[0]}")
        assert finished, f"seed {self.seed}: the scenario never finished"
        return self._scenario.result()

    async def _end_everything(self):
        for process in self.processes:
            process.dead = False
            process.thaw()
        while tasks := [task for task in self.loop.tasks if not task.done() and task is not asyncio.current_task()]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)

    def require(self, holds, what):
        if not holds:
            self.violations.append(what)
            self._scenario.cancel()

    def emit(self, record):
        self.require(not record.exc_info or self.crashes_expected, self.format(record))

    def now_ms(self):
        return EPOCH_MS + round(self.loop.time() * 1000)

    def delay(self):
        """Mostly a millisecond, but now and then long enough to reorder anything."""
        return self.random.expovariate(1 / (0.15 if self.random.random() < self.slow else 0.001))

    async def before_redis(self, process, name):
        pass

    async def before_load(self, process):
        await asyncio.sleep(self.delay() * 10)

    def _process(self, role):
        process = Process(f"{role}-{next(self._numbers)}")
        process.store = Store(Wire(self.storage))
        self.processes.append(process)
        return process

    def gateway(self, role="gateway"):
        process = self._process(role)
        process.rooms = Rooms(process.store, env=self.world)
        process.sweeper, process.deploys = Sweeper(process.store, process.rooms), Deploys(process.store, process.rooms)
        return process

    def start_host(self, **settings):
        process = self._process("host")
        process.skew_ms = self.skew_ms
        settings = HostSettings("", id=process.name, watchdog_s=None, **settings)
        process.host = self.hosts[process] = Host(settings, store=process.store, env=self.world)

        async def run():
            self.exits.append(await process.host.run())
            self.kill(process)

        process.start(run())
        return process

    def kill(self, process, *, silently=False):
        """`silently` is the loss of its machine: no link closes, and no port refuses."""
        process.dead = True
        self.hosts.pop(process, None)
        if not silently:
            self.network.release(process)

    async def owner(self, room):
        """The process that has the room, once it is live."""

        async def find():
            record = await self.rooms.get(room)
            return record.state == "live" and next((p for p in self.hosts if p.name == record.owner.host), None)

        return await until(find, "the room to be live", 120)

    async def reach(self, room, state):
        async def find():
            record = await self.rooms.get(room)
            return record.state == state and record

        return await until(find, f"the room to be {state}", 120)

    async def room(self, build, name=None, **settings):
        await self.store.builds.publish(build)
        return (await self.rooms.create(new_room(build, name, seed=bytes(16), **settings))).id

    async def enter(self, room, account):
        client = await Client(account).enter(self.rooms, room)
        await client.wait(lambda: bool(client.snapshots))
        return client

    async def _keep_spares(self, warden):
        while True:
            idle = [p for p, host in self.hosts.items() if not host.rooms and not host.settings.reserved]
            warm = [p for p in idle if p.host.build and p.is_running]
            if sum(not p.host.build for p in idle) < self.spares:
                if len(self.hosts) < self.limit:
                    self.start_host()
                elif self.retiring and warm:
                    self.loop.call_soon(warm[0].host.stop, "retired", context=warm[0].context.copy())
            await asyncio.sleep(0.1)

    async def _sweep(self, warden):
        while True:
            await asyncio.sleep(0.5)
            try:
                self.sweeping and await warden.sweeper.sweep()
            except TickroomError as error:
                self.require(error.code == "store_unavailable", f"a sweep failed: {error!r}")


def simulated(scenario):
    """Makes a test of `async def scenario(cosmos, ...fixtures)`."""

    @functools.wraps(scenario)
    def test(*, redis_server, redis_url, **fixtures):
        Cosmos(redis_server.client).run(lambda cosmos: scenario(cosmos, **fixtures))

    names = ["redis_server", "redis_url", *list(inspect.signature(scenario).parameters)[1:]]
    del test.__wrapped__
    test.__signature__ = inspect.Signature([inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names])
    return test
