"""`tickroom loadtest`"""

from __future__ import annotations

import asyncio
import importlib.util
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from tickroom.errors import TickroomError
from tickroom_cli.loadtesting.notices import about_unused_queues
from tickroom_cli.loadtesting.plan import DEFAULT_TIME_S, LOOPBACK, MAX_TIME_S, SIGN_HELP, TOKENS_HELP, Plan, flag
from tickroom_cli.loadtesting.summary import format_times, format_verdict
from tickroom_cli.output import json_option, print_json, progress
from tickroom_cli.remote import Remote, gateway_url, url_option

_PORT = click.IntRange(1, 65_535)
_FILE = click.Path(dir_okay=False, path_type=Path)


def _plan_options(function: Callable[..., None]) -> Callable[..., None]:
    for each in reversed([each for each in fields(Plan) if each.name != "game"]):
        given: dict[str, Any] = {"multiple": True} if each.name == "max" else {"default": each.default}
        option = click.option(flag(each.name), help=each.metadata["help"], show_default=bool(each.default), **given)
        function = option(function)
    return function


@click.command()
@click.argument("game", required=False)
@_plan_options
@click.option("--time", "seconds", type=click.IntRange(1, MAX_TIME_S), default=DEFAULT_TIME_S, help="Seconds to run.")
@click.option("--ramp", type=click.IntRange(0, MAX_TIME_S), default=5, help="Seconds over which the users arrive.")
@click.option("--tokens", type=_FILE, help=TOKENS_HELP)
@click.option("--sign", is_flag=True, help=SIGN_HELP)
@click.option("--html", type=_FILE, help="Write an HTML report here.")
@click.option("--web", is_flag=True, help="Show locust's web UI on loopback, until Ctrl-C.")
@click.option("--web-port", type=_PORT, default=8089, help="The web UI's port.")
@click.option("--workers", type=click.IntRange(0, 256), default=0, help="Spread the users over this many processes.")
@click.option("--remote-workers", type=click.IntRange(0, 10_000), default=0, help="Wait for this many --worker-of.")
@click.option("--bind", metavar="ADDRESS", default=LOOPBACK, help="Where the master listens for workers.")
@click.option("--master-port", type=_PORT, default=5557, help="The master's port, for workers on other machines.")
@click.option("--worker-of", metavar="HOST", help="Only be a worker, of the master on this host.")
@url_option
@json_option
def command(
    game: str | None,
    seconds: int,
    ramp: int,
    tokens: Path | None,
    sign: bool,
    html: Path | None,
    web: bool,
    web_port: int,
    workers: int,
    remote_workers: int,
    bind: str,
    master_port: int,
    worker_of: str | None,
    url: str | None,
    as_json: bool,
    **planned: Any,
) -> None:
    """Put a deployed game under load, and exit 1 if it misses a threshold.

    Users play over the real protocol, with inputs and commands made up from the game's schema.
    """
    if (game is None) == (worker_of is None):
        raise click.UsageError("Give a GAME, or --worker-of and no game.")
    if not all(map(importlib.util.find_spec, ("locust", "websocket"))):  # importing locust would patch this process
        raise TickroomError("extra_missing", "Load tests need locust: pip install 'tickroom[loadtest]'.")
    from tickroom_cli.loadtesting.accounts import Accounts
    from tickroom_cli.loadtesting.api import Api
    from tickroom_cli.loadtesting.launch import Setup, run_test, run_worker
    from tickroom_cli.loadtesting.preflight import check_plan

    try:
        api = Api(gateway_url(url))
        plan = Plan.of(planned | {"game": game or "", "max": ",".join(planned["max"])})
    except TickroomError as error:
        raise click.UsageError(str(error)) from error
    accounts = Accounts(tokens, sign)
    own_arguments = [f"--host={api.url}", *([f"--tokens={tokens}"] if tokens else []), *(["--sign"] if sign else [])]
    if worker_of:
        progress(f"Working for {worker_of}:{master_port}, until its run ends...")
        return asyncio.run(run_worker(own_arguments, worker_of, master_port))

    if html and not os.access(html.absolute().parent, os.W_OK):
        raise click.UsageError(f"--html cannot write in {html.absolute().parent}.")
    queues = check_plan(plan, api, accounts)
    if plan.deploy_every:
        Remote(api.url).request("GET", f"/v1/games/{plan.game}/deploys")  # refuses a missing or wrong token
    progress(f"Sending {plan.users:,} users to {plan.game} at {api.url}, for up to {seconds:,} s...")
    if remote_workers:
        progress(f"Waiting for {remote_workers} workers on {bind}:{master_port}...")
    if web:
        progress(f"The web UI is at http://{LOOPBACK}:{web_port}. Ctrl-C ends it.")
    shown_port = web_port if web else None
    setup = Setup(own_arguments, seconds, ramp, html, workers, remote_workers, bind, master_port, shown_port)
    summary = asyncio.run(run_test(plan, setup))
    if not plan.queue:
        summary["notices"] += [{"code": code, "message": said} for code, said in about_unused_queues(summary, queues)]
    if as_json:
        print_json(summary)
    else:
        click.echo(f"{format_times(summary)}\n\n{format_verdict(summary)}")
    raise SystemExit(not summary["ok"])
