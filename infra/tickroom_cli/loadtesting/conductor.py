"""Starts a run, ends it in time and judges it: in the master, or in the only process."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import gevent
from locust import User
from locust.env import Environment
from locust.rpc.protocol import Message
from locust.runners import MasterRunner, Runner

from tickroom.errors import TickroomError
from tickroom_cli.loadtesting.deployer import Operator
from tickroom_cli.loadtesting.generator import GIVE_UP, USER_DONE, Generator
from tickroom_cli.loadtesting.plan import DEFAULT_TIME_S, FINISH_S, MAX_TIME_S, Plan
from tickroom_cli.loadtesting.recorder import read_errors, read_measures
from tickroom_cli.loadtesting.summary import Summary, summarise
from tickroom_cli.loadtesting.tally import Tally
from tickroom_cli.loadtesting.users import Player, Recaller, Spectator, Stormer

FINISH = "tickroom_finish"  # to the workers
FINISHED = "tickroom_finished"
TALLY = "tickroom_tally"  # a key of a worker's report
SILENT_BEATS = 10  # heartbeats missed, beyond locust's own three, after which a worker is not waited for
PUBLISH_EVERY_S = 1


class Conductor:
    def __init__(self, environment: Environment, runner: Runner, local: Generator | None) -> None:
        self._environment, self._runner, self._local = environment, runner, local
        self._options = vars(environment.parsed_options)
        self._plan = Plan.of(self._options)
        self._summary_file = self._options["summary_file"]  # now, since the web UI can rewrite any option
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._faults: dict[str, str] = {}  # one of each kind
        self._unfinished: set[str] = set()
        self._users_done = 0
        self._timers: list[gevent.Greenlet] = []
        self._options["num_users"] = self._options["num_users"] or self._plan.users
        runner.register_message(USER_DONE, self._on_user_done)
        runner.register_message(GIVE_UP, self._on_give_up)
        runner.register_message(FINISHED, self._on_finished)
        environment.events.worker_report.add_listener(self._on_worker_report)
        environment.events.reset_stats.add_listener(self._reset)
        environment.events.spawning_complete.add_listener(self._on_spawned)

    def start(self) -> None:
        runner = self._runner
        self._reset()
        self._faults, self._users_done = {}, 0
        self._unfinished = set(runner.clients) if isinstance(runner, MasterRunner) else set()
        # Locust sends the options to the workers with each order to spawn.
        self._options["started_at"] = time.time()
        self._options["generators"] = sorted(self._unfinished) or [getattr(runner, "client_id", None)]
        seconds = min(MAX_TIME_S, self._options["run_time"] or DEFAULT_TIME_S)
        self._timers = [gevent.spawn_later(seconds, self._end), gevent.spawn(self._keep_publishing)]
        try:
            self._plan = plan = Plan.of(self._options)
        except TickroomError as error:  # from the web UI's form
            self._fail("plan", str(error))
            self._options.update(vars(plan := self._plan))
        counts: dict[type[User], int] = {Player: plan.players, Spectator: plan.spectators}
        for kind, count in (counts | {Recaller: plan.recallers, Stormer: plan.storm}).items():
            kind.weight = count  # a total other than their sum keeps the proportions
        Operator.weight, Operator.fixed_count = 0, int(plan.deploy_every > 0)
        if self._local:
            self._local.start()

    def stop(self) -> None:
        """Waits for the workers' last figures, which locust gives half a second and then loses."""
        gevent.killall(self._timers)
        runner = self._runner
        if isinstance(runner, MasterRunner) and self._unfinished:
            runner.send_message(FINISH)
            end = time.monotonic() + FINISH_S
            while self._unfinished & self._heard_workers(runner) and time.monotonic() < end:
                time.sleep(0.05)
            if self._unfinished:
                self._faults["workers"] = f"The run lost {len(self._unfinished)} of its workers, and their users."
            self._unfinished = set()

    def summary(self) -> Summary:
        stats, faults = self._runner.stats, list(self._faults.values())
        if "started_at" not in self._options:
            faults.append("No run has started.")
        faults += [f"A user failed in the generator: {each['msg']}" for each in self._runner.exceptions.values()]
        tallies = [self._local.recorder.tally] if self._local else list(self._tallies.values())
        return summarise(self._plan, read_measures(stats), read_errors(stats), tallies, faults)

    def publish(self, *, is_final: bool) -> None:
        """For `tickroom loadtest`, which shows its progress and its verdict from this file."""
        if self._summary_file:
            state = {"final": is_final, "users": self._runner.user_count, "summary": self.summary()}
            draft = Path(f"{self._summary_file}.draft")
            draft.write_text(json.dumps(state))
            draft.replace(self._summary_file)

    def _keep_publishing(self) -> None:
        while True:
            time.sleep(PUBLISH_EVERY_S)
            self.publish(is_final=False)

    @staticmethod
    def _heard_workers(runner: MasterRunner) -> set[str]:
        return {each.id for each in runner.clients.all if each.heartbeat > -SILENT_BEATS}

    def _end(self) -> None:
        """In a greenlet of its own, since ending a run kills the one that asks."""
        gevent.spawn(self._runner.quit if self._options["headless"] else self._runner.stop)

    def _fail(self, kind: str, message: str) -> None:
        if kind not in self._faults:
            self._faults[kind] = message
            self._end()

    def _reset(self) -> None:
        self._tallies.clear()
        if self._local:
            self._local.recorder.tally.take()

    def _on_spawned(self, **_: Any) -> None:
        if self._environment.reset_stats:
            self._reset()

    def _on_user_done(self, **_: Any) -> None:
        self._users_done += 1
        if self._users_done == self._runner.target_user_count:
            self._end()

    def _on_give_up(self, msg: Message, **_: Any) -> None:
        self._fail("hopeless", msg.data)

    def _on_finished(self, msg: Message, **_: Any) -> None:
        self._unfinished.discard(msg.node_id)

    def _on_worker_report(self, client_id: str, data: dict[str, Any]) -> None:
        if data.get(TALLY, {}).get("watched_s") or client_id in self._tallies:
            self._tallies[client_id].add(data[TALLY])
