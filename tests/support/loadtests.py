"""Runs of `tickroom loadtest`, and a game that counts, in the room, what its users really did."""

import contextlib
import json
import signal
import subprocess
import urllib.request

import psutil

from support.games import make_build
from support.servers import free_port, wait_until
from support.stacks import OPERATOR_TOKEN, TICKROOM, Service, environment, http

JWT = {"TICKROOM_JWT_SECRET": "j" * 32, "TICKROOM_JWT_ISSUER": "https://studio.test", "TICKROOM_JWT_AUDIENCE": "game"}

COUNTER = """
class Controls(Input):
    x: Axis

class Side(Record):
    colour: str

class Visitor(Player["Counter", Controls]):
    visits: int = field(0, character=True)

    @command
    def poke(self, strength: Annotated[int, Range(1, 3)]) -> None:
        self.room.pokes += 1
        if self.room.broken:
            raise ValueError

    @command
    def beg(self) -> None:
        raise Refuse("no")

class Counter(Room):
    joins: int = 0
    returns: int = 0
    pokes: int = 0
    moved: float = 0.0
    broken: bool = False
    issuer: str = ""

    def on_join(self, seat: Seat[Side]) -> Visitor:
        self.joins += 1
        self.broken = seat.options.colour == "broken"
        self.issuer = str(seat.claims.get("iss", ""))
        return Visitor()

    def on_return(self, player: Visitor) -> None:
        self.returns += 1

    def tick(self) -> None:
        self.moved += sum(abs(player.input.x) for player in self.players)
"""
RANKED = """
class Controls(Input):
    x: Axis

class Choice(Record):
    mode: int = 1

class Rival(Player["Duel", Controls]):
    matches: int = field(0, character=True)

class Duel(Room):
    mode: int = 1
    ticks_left: int = LENGTH

    def on_join(self, seat: Seat[Choice]) -> Rival:
        if seat.match is None:
            raise Refuse("ranked_only", "Only a queue leads here.")
        if seat.match.queue == "lopsided" and seat.match.team == 1:
            raise Refuse("bad_team", "That team is closed.")
        return Rival()

    def tick(self) -> None:
        if len(self.players) == 2:
            self.ticks_left -= 1
            if self.ticks_left == 0:
                self.end("The match is over.")
"""
QUEUES = 'match_by = ["mode"]\n[queues.ranked]\n[queues.lopsided]\n'
RED = ("--options", '{"colour": "red"}')


def queue_only(ticks):
    """Rules for `QUEUES`, whose matches of two last so many ticks."""
    return RANKED.replace("LENGTH", str(ticks))


def deploy(stack, game, toml="", rules=COUNTER):
    """Returns the build's id."""
    build = make_build(rules, f'id = "{game}"\nseats = 16\nnamed_rooms = "anyone"\nempty_s = 2\n{toml}')
    headers = {"Authorization": f"Bearer {stack.operator_token}", "Content-Type": "application/octet-stream"}
    request = urllib.request.Request(f"{stack.url}/v1/builds", build.to_bytes(), headers)
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60).close()
    return build.id


def rooms_of(stack, game):
    return [room for room in stack.rooms() if room["game"] == game]


def counts(stack, game, name):
    """The fields of a named room, which are none if it has yet to run."""
    for room in rooms_of(stack, game):
        if room["name"] == name:
            snapshot = http("GET", f"{stack.url}/v1/rooms/{room['id']}/snapshot", token=stack.operator_token)[2]
            return snapshot.get("room") or {}
    return {}


def until_playing(stack, game, name):
    wait_until(lambda: counts(stack, game, name).get("pokes"), "a user's first command")


@contextlib.contextmanager
def own_gateway(stack, folder, **variables):
    """A further gateway to the stack's rooms, with settings of its own."""
    port, secret = free_port(), (stack.data / "secrets/secret").read_text().strip()
    keys = {"TICKROOM_SECRET": secret, "TICKROOM_OPERATOR_TOKEN": OPERATOR_TOKEN, "TICKROOM_REDIS_URL": stack.redis_url}
    gateway = Service(folder / "gateway.log", "serve", "--port", port, **keys, **variables).start()
    gateway.url = f"http://127.0.0.1:{port}"
    try:
        yield gateway.until_said("is running")
    finally:
        gateway.close()


@contextlib.contextmanager
def frozen(pid):
    process = psutil.Process(pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


class Run:
    """`with Run(url, "arena") as run:` starts a load test, and `run.result()` waits for its JSON."""

    def __init__(self, url, *arguments, command=TICKROOM, cwd=None, **variables):
        self.process = subprocess.Popen(
            [*command, "loadtest", "--url", url, "--json", "--ramp", "0", "--time", "120", *map(str, arguments)],
            env=environment(**variables),
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def locusts(self):
        """In the order in which they were started: the workers, then their master."""
        return sorted(psutil.Process(self.process.pid).children(), key=lambda each: (each.create_time(), each.pid))

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.result()

    def result(self):
        output, errors = self.process.communicate(timeout=240)
        assert output, errors
        summary = json.loads(output)
        assert self.process.returncode == (0 if summary.get("ok") else 1), errors
        return summary

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()  # and its locusts follow it
        self.process.communicate()


def run(url, *arguments, **more):
    with Run(url, *arguments, **more) as running:
        return running.result()


def notices(summary):
    return {each["code"]: each["message"] for each in summary["notices"]}
