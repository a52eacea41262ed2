"""The operator who deploys while the others play."""

from __future__ import annotations

import time
from typing import Any

import gevent
import gevent.util

from tickroom.bundle.build import Build
from tickroom.errors import TickroomError
from tickroom.wire.paths import api_path
from tickroom_cli.loadtesting.measures import Measure
from tickroom_cli.loadtesting.plan import TIDY_S
from tickroom_cli.loadtesting.recorder import now_ms
from tickroom_cli.loadtesting.users import TickroomUser
from tickroom_cli.remote import Remote

POLL_S = 0.1
DEPLOY_S = 3600


class Operator(TickroomUser):
    """Moves the game's rooms to a copy of its current build, which differs only in its id, and then back."""

    doing = Measure.deploy
    _asking: gevent.Greenlet
    _builds: tuple[str, str] | None = None  # the original and its copy, from a deploy's start to its rollback's end

    def do_job(self) -> bool:
        self.generator.check_trusted(self.api.url)
        self._remote = Remote(self.api.url)
        if self._builds is None:
            self.doing = Measure.deploy
            if 0 < self.plan.rounds <= self.rounds:  # one more would hold up the run's end
                return False
            if not self._is_in_play():  # a deploy that moves nothing proves nothing
                return False
            builds = self._upload_copy()
            time.sleep(self.plan.deploy_every)
            if self._deploys()["current"] != builds[0]:  # somebody's real deploy must not be undone
                return False
            self._builds = builds
            self._run("deploys", {"build": builds[1], "live": True}, DEPLOY_S)
        time.sleep(self.plan.deploy_every)
        self._roll_back(DEPLOY_S)
        return True

    def on_stop(self) -> None:
        try:
            self._roll_back(TIDY_S)
        except TickroomError as error:
            advice = f"The game may be left on a copy of its build: see `tickroom rollback {self.plan.game}`."
            self.recorder.fail(Measure.rollback, TickroomError(error.code, f"{error} {advice}"))

    def _is_in_play(self) -> bool:
        if not self.plan.queue:
            return bool(self.rooms_in_play())
        # Matches are not listed, but a queue has an estimate once it has made one.
        queues = self.api.request("GET", api_path("games", self.plan.game, "queues"))["queues"]
        return any(each["name"] == self.plan.queue and each["estimate_s"] is not None for each in queues)

    def _upload_copy(self) -> tuple[str, str]:
        archive = self._remote.fetch(f"/v1/builds/{self._deploys()['current']}/archive")
        # On a thread, since packing a large build would keep this process's players from their sockets.
        original, copy = gevent.get_hub().threadpool.apply(_copy_build, (archive,))
        return original, self._remote.request("POST", "/v1/uploads", copy)["build"]

    def _roll_back(self, patience_s: float) -> None:
        if self._builds is not None:
            self._asking.join()
            self.doing, (original, copy) = Measure.rollback, self._builds
            if self._settled(patience_s)["current"] == copy:
                self._run("rollback", {"build": original}, patience_s)
            self._builds = None

    def _run(self, route: str, body: dict[str, Any], patience_s: float) -> None:
        asked_ms = now_ms()
        # Apart from this user, which the end of the run may kill before it knows whether a deploy has begun.
        ask = gevent.util.wrap_errors(TickroomError, self._remote.request)
        self._asking = gevent.spawn(ask, "POST", api_path("games", self.plan.game, route), body)
        if isinstance(answer := self._asking.get(), TickroomError):
            raise answer
        deploy = self._settled(patience_s)["deploy"]
        if error := deploy["error"] or next(iter(deploy["refusals"]), None):
            raise TickroomError(error["code"], error["message"])
        self.recorder.time(self.doing, now_ms() - asked_ms)

    def _settled(self, patience_s: float) -> Any:
        end_ms = now_ms() + patience_s * 1000
        while ((deploys := self._deploys())["deploy"] or {}).get("state") == "running":
            if now_ms() > end_ms:
                raise TickroomError("deploy_timeout", f"A deploy was still running after {patience_s} s.")
            time.sleep(POLL_S)
        return deploys

    def _deploys(self) -> Any:
        return self._remote.request("GET", api_path("games", self.plan.game, "deploys"))


def _copy_build(archive: bytes) -> tuple[str, bytes]:
    """The build's id, and its copy's archive."""
    build = Build.from_bytes(archive)
    return build.id, Build.assemble({**build.manifest, "copy_of": build.id}, build.files).to_bytes()
