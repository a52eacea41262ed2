"""What the users of one locust process share."""

from __future__ import annotations

import inspect

import gevent
from locust.env import Environment
from locust.runners import Runner

from tickroom.errors import TickroomError
from tickroom_cli.loadtesting.accounts import Accounts
from tickroom_cli.loadtesting.plan import FINISH_S, Plan
from tickroom_cli.loadtesting.recorder import Recorder

# From a generator to the conductor, which is in the same process unless the run is distributed.
USER_DONE = "tickroom_user_done"
GIVE_UP = "tickroom_give_up"


class Generator:
    """Its credentials, and the one gateway that may see them, come from its own command line and environment.

    Whoever can reach the web UI or the master can set any option and any host, so neither is asked.
    """

    def __init__(self, environment: Environment, runner: Runner) -> None:
        options = vars(environment.parsed_options)
        self.accounts = Accounts(options["tokens"], options["sign"])
        self.recorder = Recorder(environment)
        self.plan = Plan()
        self.started_at = 0.0  # by the wall clock, which all generators share
        self._environment, self._runner, self._own_url = environment, runner, options["host"].rstrip("/")
        self._lag_watcher: gevent.Greenlet | None = None
        inspect.stack()  # locust calls it to stop a run, and the first call is slow enough to show as a frame gap

    def start(self) -> None:
        options = vars(self._environment.parsed_options)
        self.plan, self.started_at = Plan.of(options), options["started_at"]
        generators, own = options["generators"], getattr(self._runner, "client_id", None)
        self.accounts.share(generators.index(own) if own in generators else len(self.accounts.listed), len(generators))
        self.recorder.tally.take()
        self._lag_watcher = gevent.spawn(self.recorder.watch_lag, self.plan.lag_limit)

    def stop(self) -> None:
        if self._lag_watcher is not None:
            self._lag_watcher.kill()

    def dismiss_users(self) -> None:
        """Returns once they have given up their seats, which locust does not wait for if it is already stopping."""
        self._runner.stop()
        self._runner.user_greenlets.join(FINISH_S)

    def check_trusted(self, url: str) -> None:
        if url != self._own_url:
            message = f"Tokens go only to the gateway that this generator was started with, {self._own_url}."
            raise TickroomError("host_not_trusted", message)

    def user_done(self) -> None:
        self._runner.send_message(USER_DONE)

    def give_up(self, error: TickroomError) -> None:
        self._runner.send_message(GIVE_UP, f"The run was stopped, since trying again cannot help: {error}")
