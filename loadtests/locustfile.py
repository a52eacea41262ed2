"""Players who join a game and play it over the real protocol, with inputs made up from its schema.

    locust -f loadtests/locustfile.py --headless --users 16 --spawn-rate 4 --run-time 60s --host http://127.0.0.1:8000

Locust patches the standard library when it is imported, so run this only through the `locust` command.
"""

import json
import random
import time
from collections import deque

import gevent
import websocket
from locust import HttpUser, between, events, task

from tickroom.errors import TickroomError
from tickroom.wire.inputs import InputCodec
from tickroom.wire.messages import SUBPROTOCOL
from tickroom.wire.replica import Snapshot
from tickroom.wire.session import Session

REQUEST_S = 30
STEER_EVERY_MS = 500
SILENCE_MS = 15_000  # a room answers pings, so even a turn-based one is never this quiet
MAX_UNACKNOWLEDGED = 1000


@events.init_command_line_parser.add_listener
def add_options(parser):
    parser.add_argument("--game", default="arena", help="The game to join, by quick play.")
    parser.add_argument("--stay", type=float, default=30, help="Seconds for which a player keeps a seat.")
    parser.add_argument("--visits", type=int, default=0, help="Ends the run once this many seats have been played.")
    parser.set_defaults(web_host="127.0.0.1", master_bind_host="127.0.0.1")  # locust's own default is every address


def now_ms():
    return time.monotonic() * 1000


def report(name, milliseconds, size=0, error=None):
    events.request.fire(request_type="WS", name=name, response_time=milliseconds, response_length=size, exception=error)


class Visit:
    """One seat, from its socket's opening to its closing."""

    def __init__(self, socket, asked_ms):
        self._socket = socket
        self._session = Session()
        self._asked_ms = asked_ms
        self._heard_ms = now_ms()
        self._frame_ms = None
        self._steer_ms = 0
        self._sent = deque(maxlen=MAX_UNACKNOWLEDGED)  # (input's number, when it left)

    def play(self, seconds):
        end_ms = now_ms() + seconds * 1000
        while now_ms() < end_ms:
            self._steer()
            self._send()
            self._receive()
            if now_ms() - self._heard_ms > SILENCE_MS:
                raise TickroomError("room_silent", f"The room sent nothing for {SILENCE_MS // 1000} s.")

    def leave(self):
        self._session.leave()
        self._send()

    def _steer(self):
        if self._session.snapshot and now_ms() >= self._steer_ms:
            self._session.send(InputCodec(self._session.game["schema"]["input"]).random(random))
            self._steer_ms = now_ms() + STEER_EVERY_MS

    def _send(self):
        before = self._session.input_seq
        for payload in self._session.take_output(now_ms()):
            self._socket.send_binary(payload)
        if self._session.input_seq > before:
            self._sent.append((self._session.input_seq, now_ms()))

    def _receive(self):
        due_ms = self._session.due_ms
        wait_ms = STEER_EVERY_MS if due_ms is None else min(STEER_EVERY_MS, due_ms - now_ms())
        self._socket.settimeout(max(1, wait_ms) / 1000)
        try:
            message = self._socket.recv()
        except websocket.WebSocketTimeoutException:
            return
        self._heard_ms = now_ms()
        if isinstance(message, bytes):
            if any(isinstance(each, Snapshot) for each in self._session.receive(message, self._heard_ms)):
                self._on_frame(len(message))
        elif not message:
            raise TickroomError("connection_lost", "The socket was closed.")
        elif error := json.loads(message).get("error"):
            raise TickroomError(error["code"], error["message"])

    def _on_frame(self, size):
        if self._frame_ms is None:
            report("join to first frame", self._heard_ms - self._asked_ms, size)
        elif self._session.game["tick_hz"]:
            report("frame gap", self._heard_ms - self._frame_ms, size)
        self._frame_ms = self._heard_ms
        while self._sent and self._sent[0][0] <= self._session.acknowledged:
            report("input to acknowledgement", self._heard_ms - self._sent.popleft()[1])


class Player(HttpUser):
    host = "http://127.0.0.1:8000"
    wait_time = between(0.5, 2)
    token = None
    visits = 0  # by all players together

    @task
    def visit(self):
        options = self.environment.parsed_options
        self.token = self.token or self._post("/v1/guests").get("token")
        asked_ms = now_ms()
        if self.token and (url := self._post(f"/v1/games/{options.game}/join").get("url")):
            try:
                self._play(url, asked_ms, options.stay)
            except (TickroomError, websocket.WebSocketException, OSError) as error:
                report("seat", now_ms() - asked_ms, error=error)
            Player.visits += 1
            if Player.visits == options.visits:
                gevent.spawn(self.environment.runner.quit)  # which stops this user too, so it cannot run here

    def _post(self, path):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        answer = self.client.post(path, json={}, headers=headers, timeout=REQUEST_S)
        return answer.json() if answer.ok else {}  # locust has counted the failure

    def _play(self, url, asked_ms, seconds):
        socket = websocket.create_connection(url, REQUEST_S, subprotocols=[SUBPROTOCOL])
        visit = Visit(socket, asked_ms)
        try:
            visit.play(seconds)
        finally:  # also when the run ends: a seat left behind would be held for its grace period
            if socket.connected:
                visit.leave()
            socket.close(timeout=1)
