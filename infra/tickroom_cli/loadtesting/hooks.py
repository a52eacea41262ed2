"""Ties the users, the generator and the conductor to locust's options and life cycle."""

from __future__ import annotations

import argparse
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from locust.argument_parser import LocustArgumentParser
from locust.env import Environment
from locust.event import Events
from locust.html import get_html_report, process_html_filename
from locust.runners import MasterRunner, Runner, WorkerRunner
from locust.web import WebUI

from tickroom.errors import TickroomError
from tickroom_cli.loadtesting.conductor import FINISH, FINISHED, TALLY, Conductor
from tickroom_cli.loadtesting.generator import Generator
from tickroom_cli.loadtesting.pages import extend_web_ui, with_verdict
from tickroom_cli.loadtesting.plan import DEFAULT_TIME_S, LOOPBACK, SIGN_HELP, TOKENS_HELP, WORKERS_WAIT_S, Plan, flag
from tickroom_cli.loadtesting.summary import format_verdict
from tickroom_cli.loadtesting.users import TickroomUser
from tickroom_cli.remote import DEFAULT_PORT

DEFAULT_URL = f"http://{LOOPBACK}:{DEFAULT_PORT}"


def install(events: Events) -> None:
    events.init_command_line_parser.add_listener(_add_options)
    events.init.add_listener(_on_init)


class _Joined(argparse.Action):
    """Repeats add up, into one text, since that is what the web UI's form can edit."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, ",".join(filter(None, (getattr(namespace, self.dest), values))))


def _add_options(parser: LocustArgumentParser) -> None:
    for each in fields(Plan):
        action = _Joined if each.name == "max" else "store"
        kind, help = type(each.default), each.metadata["help"]
        parser.add_argument(flag(each.name), action=action, type=kind, default=each.default, help=help)
    parser.add_argument("--tokens", metavar="FILE", help=TOKENS_HELP, include_in_web_ui=False)
    parser.add_argument("--sign", action="store_true", help=SIGN_HELP, include_in_web_ui=False)
    parser.add_argument("--summary-file", help=argparse.SUPPRESS, include_in_web_ui=False)
    # By itself, locust binds every address, and runs and waits without end.
    parser.set_defaults(web_host=LOOPBACK, master_bind_host=LOOPBACK, host=DEFAULT_URL)
    parser.set_defaults(run_time=DEFAULT_TIME_S, expect_workers_max_wait=WORKERS_WAIT_S, spawn_rate=10)


def _on_init(environment: Environment, runner: Runner, web_ui: WebUI | None, **_: Any) -> None:
    try:
        generator = None if isinstance(runner, MasterRunner) else Generator(environment, runner)
        if generator:
            TickroomUser.generator = generator
        if isinstance(runner, WorkerRunner) and generator:
            _set_up_worker(environment.events, runner, generator)
        else:
            _set_up_conductor(environment, runner, web_ui, generator)
    except TickroomError as error:
        print(f"Error: {error} [{error.code}]", file=sys.stderr)
        sys.exit(2)


def _set_up_worker(events: Events, runner: WorkerRunner, generator: Generator) -> None:
    def finish(**_: Any) -> None:
        generator.dismiss_users()
        report: dict[str, Any] = {}
        events.report_to_master.fire(client_id=runner.client_id, data=report)
        runner.send_message("stats", report)
        runner.send_message(FINISHED)

    runner.register_message(FINISH, finish, concurrent=True)
    events.test_start.add_listener(lambda **_: generator.start())
    events.test_stopping.add_listener(lambda **_: generator.stop())
    events.report_to_master.add_listener(lambda data, **_: data.update({TALLY: generator.recorder.tally.take()}))
    events.quitting.add_listener(lambda **_: generator.dismiss_users())  # on a signal, so that seats are given up


def _set_up_conductor(environment: Environment, runner: Runner, web_ui: WebUI | None, local: Generator | None) -> None:
    conductor, events, options = Conductor(environment, runner, local), environment.events, environment.parsed_options
    assert options is not None
    report_file = options.html_file  # now, since the web UI can rewrite any option

    def conclude(**_: Any) -> None:
        (local.dismiss_users if local else runner.stop)()
        summary = conductor.summary()
        environment.process_exit_code = 0 if summary["ok"] else 1
        if report_file:  # locust's own has no verdict, and none is written after SIGTERM
            options.html_file = report_file
            process_html_filename(options)
            report = with_verdict(get_html_report(environment, show_download_link=False), summary)
            Path(options.html_file).parent.mkdir(parents=True, exist_ok=True)
            Path(options.html_file).write_text(report, encoding="utf-8")
        conductor.publish(is_final=True)

    events.test_start.add_listener(lambda **_: conductor.start())
    events.test_stopping.add_listener(lambda **_: conductor.stop())
    if local:
        events.test_stopping.add_listener(lambda **_: local.stop())
    events.quitting.add_listener(conclude)
    events.quit.add_listener(lambda **_: print(format_verdict(conductor.summary()), file=sys.stderr))
    if web_ui:
        extend_web_ui(web_ui, conductor.summary)
