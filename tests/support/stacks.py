"""Real `tickroom` processes for tests, on loopback. Each is ended by its id, with all that it started."""

import contextlib
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request

import psutil

from support.servers import RedisServer, free_port, wait_until
from tickroom_cli.conda import cache_folder

TICKROOM = [sys.executable, "-m", "tickroom_cli"]
OPERATOR_TOKEN = "an-operator-token-for-the-tests-only"
NO_KEYS = tempfile.TemporaryDirectory(prefix="tickroom-home-")  # a home and a workspace for key lookup

_MARK = "TICKROOM_TEST_PROCESS"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def environment(**more):
    """The test run's own, less any setting that could point a command at a real deployment."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TICKROOM_", "RAY_"))}
    kept = {"TICKROOM_CACHE": str(cache_folder()), "HOME": NO_KEYS.name, "TICKROOM_WORKSPACE": NO_KEYS.name}
    # Ray renames its processes over their environment unless told not to, and `family` reads that.
    return {**inherited, **kept, "SPT_NOENV": "1", **more}


def tickroom(*arguments, cwd=None, **variables):
    """Runs a command to its end."""
    command = [*TICKROOM, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=120)


def http(method, url, body=None, token=None):
    """Returns the status, the headers and the JSON, if it is JSON, of an answer."""
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
    data = None if body is None else json.dumps(body).encode()
    try:
        response = _DIRECT.open(urllib.request.Request(url, data, headers, method=method), timeout=60)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, response.headers, json.load(response) if is_json else response.read()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def read_each(processes, fact):
    """Such as "environ" or "cmdline", of those that have not ended meanwhile."""
    found = []
    for each in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            found.append(getattr(each, fact)())
    return found


class Service:
    """A command that runs until it is stopped."""

    def __init__(self, log, *arguments, command=TICKROOM, **variables):
        self.log, self._mark = log, secrets.token_hex(8)
        self._command = [*command, *map(str, arguments)]
        self._environment = environment(**variables, **{_MARK: self._mark})
        self.process = None

    def start(self):
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                self._command,
                env=self._environment,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
        return self

    @property
    def output(self):
        return self.log.read_text()

    def until_said(self, text, timeout=120):
        def said():
            is_running = self.process.poll() is None
            assert text in self.output or is_running, self.output
            return text in self.output

        wait_until(said, f"{text!r} in {self.log}", timeout)
        return self

    def family(self, name=""):
        """Every living process that the command started, orphans too: they inherit a mark in their environment.

        With `name`, only those whose name has that pattern in it.
        """
        found = []
        for each in psutil.process_iter():
            with contextlib.suppress(psutil.Error):  # any of them may end at any moment
                if is_alive(each) and each.environ().get(_MARK) == self._mark and re.search(name, each.name()):
                    found.append(each)
        return found

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole process group. Returns the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(90)

    def crash(self):
        """As if its machine had lost power."""
        while family := self.family():
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        self.process.wait()

    def close(self):
        if self.process.poll() is None:
            self.process.kill()
        try:
            wait_until(lambda: not self.family(), "its children to follow it", 3)  # and to tidy up
        except AssertionError:
            self.crash()
        self.process.wait()


class Operated:
    """What an operator does, through `self.url`."""

    operator_token = OPERATOR_TOKEN

    def run(self, *arguments):
        return tickroom(*arguments, TICKROOM_URL=self.url, TICKROOM_OPERATOR_TOKEN=self.operator_token)

    def deploy(self, folder, *flags):
        """Returns {game, build}."""
        done = self.run("deploy", folder, *flags, "--no-check", "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def rooms(self):
        status, _, listing = http("GET", f"{self.url}/v1/rooms?limit=500", token=self.operator_token)
        assert status == 200, listing
        return listing["rooms"]

    def room(self, room_id):
        return next(room for room in self.rooms() if room["id"] == room_id)


class DevStack(Service, Operated):
    """`with DevStack(tmp_path, "arena") as stack:` runs `tickroom dev arena` on a free port."""

    def __init__(self, folder, *arguments, **more):
        self.data = folder / ".tickroom"
        more.setdefault("TICKROOM_OPERATOR_TOKEN", OPERATOR_TOKEN)
        super().__init__(folder / "dev.log", "dev", "--port", free_port(), "--data", self.data, *arguments, **more)

    def launch(self):
        """Starts it without waiting for it."""
        return super().start()

    def start(self):
        self.launch()
        try:
            self.until_said("Ctrl-C")
        except BaseException:
            self.close()
            raise
        announced = json.loads((self.data / "stack.json").read_text())
        self.url, self.redis_url = announced["url"], announced["redis_url"]
        self.operator_token = announced["operator_token"]
        return self

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()


class Fleet(Operated):
    """Production's shape on one machine: Redis, and any number of nodes, wardens and gateways, each its own command."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.redis = RedisServer(folder, "--appendonly", "yes")
        self.ray_port = free_port()
        self.services = {}
        self.urls = {}
        self.variables = {
            "TICKROOM_SECRET": secrets.token_hex(32),
            "TICKROOM_OPERATOR_TOKEN": OPERATOR_TOKEN,
            "TICKROOM_REDIS_URL": self.redis.url,
            **variables,
        }

    @property
    def url(self):
        return next(url for name, url in self.urls.items() if self.services[name].process.poll() is None)

    def add_node(self, name, rooms, head=False, **variables):
        joining = ["--head", "--port", self.ray_port] if head else ["--ray", f"127.0.0.1:{self.ray_port}"]
        flags = [*joining, "--name", name, "--rooms", rooms, "--data", self.folder / name]
        return self._add(name, "node", *flags, **variables)

    def add_warden(self, name, spares=2):
        return self._add(name, "warden", "--ray", f"127.0.0.1:{self.ray_port}", "--spares", spares)

    def add_gateway(self, name, port=None):
        port = port or free_port()
        self.urls[name] = f"http://127.0.0.1:{port}"
        return self._add(name, "serve", "--port", port)

    def run(self, *arguments):
        return tickroom(*arguments, TICKROOM_URL=self.url, **self.variables)

    def _add(self, name, *arguments, **variables):
        self.services[name] = Service(self.folder / f"{name}.log", *arguments, **self.variables | variables).start()
        return self.services[name]

    def __enter__(self):
        self.redis.start()
        return self

    def __exit__(self, *_):
        for service in self.services.values():
            service.process.kill()
        for service in self.services.values():
            service.close()
        self.redis.__exit__()


@contextlib.contextmanager
def one_of_each(folder, rooms, **variables):
    """A fleet of the services `gateway`, `node` and `warden`, with no game yet."""
    with Fleet(folder, **variables) as fleet:
        gateway = fleet.add_gateway("gateway")
        fleet.add_node("node", rooms, head=True).until_said("has places for")
        fleet.add_warden("warden").until_said("This warden leads.")
        gateway.until_said("The gateway is running")
        yield fleet
