"""`tickroom up`"""

from __future__ import annotations

import errno
import ipaddress
import os
import re
import sys
import time
from pathlib import Path

import click
from click.core import ParameterSource

from tickroom.errors import TickroomError
from tickroom_cli.operating import Duration
from tickroom_cli.output import progress
from tickroom_cli.remote import DEFAULT_PORT
from tickroom_cli.service import listen, run_service
from tickroom_cli.stack.data_folder import LIVE_DATA, DataFolder

_PORT = click.IntRange(1, 65535)
_DOMAIN = re.compile(r"((?!-)[a-z0-9-]{1,63}(?<!-)\.)+[a-z][a-z0-9-]{0,62}|localhost")
_PREDECESSOR_S = 15  # for the children of a stack that was killed to let go of their ports


def _domain(_: click.Context, __: click.Parameter, typed: str | None) -> str | None:
    if typed is None:
        return None
    try:
        name = typed.strip().lower().removeprefix("https://").rstrip("/.").encode("idna").decode()
    except UnicodeError:
        name = ""
    if not _DOMAIN.fullmatch(name):
        raise click.BadParameter("it takes a name such as play.example.com, with no port or path.")
    return name


def _address(_: click.Context, __: click.Parameter, typed: str | None) -> str | None:
    try:
        return None if typed is None else str(ipaddress.ip_address(typed))
    except ValueError:
        raise click.BadParameter("it takes an IP address of this machine, or 0.0.0.0 for all.") from None


@click.command()
@click.argument("games", nargs=-1, metavar="[GAME]...")
@click.option("--domain", callback=_domain, metavar="NAME", help="Serve this name over HTTPS, with Caddy.")
@click.option("--email", help="For the certificate authority's notices.")
@click.option("--host", callback=_address, help="Where to listen. By default everywhere with a domain, else loopback.")
@click.option("--https-port", type=_PORT, default=443, help="Where Caddy serves HTTPS.")
@click.option("--http-port", type=click.IntRange(0, 65535), default=80, help="Redirects to HTTPS. 0 for none.")
@click.option("--port", type=_PORT, default=DEFAULT_PORT, help="The first gateway's port. The others follow it.")
@click.option("--gateways", type=click.IntRange(1, 64), default=2, help="How many gateways to run.")
@click.option("--rooms", type=click.IntRange(min=1), help="How many actors fit. By default, by memory and cores.")
@click.option("--spares", type=click.IntRange(1, 256), default=4, help="Idle actors to keep warm.")
@click.option("--data", type=click.Path(path_type=Path), default=LIVE_DATA, help="The folder for all that is kept.")
@click.option("--redis", "redis_url", metavar="URL", help="Use this Redis, and start none.")
@click.option("--fsync", type=click.Choice(["always", "everysec"]), default="always", help="Redis's appendfsync.")
@click.option("--export-every", type=Duration(), default="6h", help="The time between exports. 0s for never.")
@click.option("--keep-exports", type=click.IntRange(min=1), default=28, help="How many exports to keep.")
@click.option("--print-unit", is_flag=True, help="Print a systemd unit for this very command, and start nothing.")
def command(
    games: tuple[str, ...],
    domain: str | None,
    email: str | None,
    host: str | None,
    https_port: int,
    http_port: int,
    port: int,
    gateways: int,
    rooms: int | None,
    spares: int,
    data: Path,
    redis_url: str | None,
    fsync: str,
    export_every: int,
    keep_exports: int,
    print_unit: bool,
) -> None:
    """Run a whole production deployment on this machine.

    That is Redis, Ray, a warden, gateways and scheduled exports, and with --domain, HTTPS. A GAME is a folder, or the
    name of a starter. More can be sent later with `tickroom deploy`.
    """
    from tickroom_cli.stack.builder import find_game
    from tickroom_cli.stack.caddy import Site, find_caddy
    from tickroom_cli.stack.ray_node import default_capacity
    from tickroom_cli.stack.redis_server import find_redis_server
    from tickroom_cli.stack.unit import systemd_unit
    from tickroom_cli.stack.up import UpOptions, run_up

    if not domain:
        _refuse_given(("email", "https_port", "http_port"), "needs --domain, without which there is no HTTPS.")
    if redis_url:
        _refuse_given(("fsync",), "does not reach the Redis at --redis. Set `appendfsync` there.")
    folders = list(dict.fromkeys(map(find_game, games)))
    gateway_host, gateway_ports = "127.0.0.1" if domain or not host else host, range(port, port + gateways)
    addresses = [(gateway_host, each, "--port") for each in gateway_ports]
    site = None
    if domain:
        if host is None and f".{domain}".endswith(".localhost"):
            host = "127.0.0.1"
        site = Site(domain, host, https_port, http_port, email)
        addresses += [(host or "0.0.0.0", https_port, "--https-port")]
        addresses += [(host or "0.0.0.0", http_port, "--http-port")] if http_port else []
    if gateway_ports[-1] > 65535 or len({number for _, number, _ in addresses}) < len(addresses):
        raise click.UsageError("Each gateway, HTTPS and HTTP need a port of their own, below 65536.")
    if print_unit:
        if os.getuid() == 0:
            progress("This unit runs Tickroom and your games as root. Print it as an ordinary user instead.")
        click.echo(systemd_unit([each for each in sys.argv[1:] if each != "--print-unit"]), nl=False)
        return
    with DataFolder.hold(data, is_live=True) as held:
        for address in addresses:
            _check_free(*address, patience_s=_PREDECESSOR_S if held.was_killed else 0)
        progress(f"Starting, with data in {held.path}...")
        options = UpOptions(
            games=folders,
            redis=redis_url or find_redis_server(),
            fsync=fsync,
            rooms=rooms or default_capacity(),
            spares=spares,
            gateway_host=gateway_host,
            gateway_ports=gateway_ports,
            https=(find_caddy(), site) if site else None,
            export_every_s=export_every,
            exports_kept=keep_exports,
        )
        run_service(lambda: run_up(options, held))


def _refuse_given(names: tuple[str, ...], why: str) -> None:
    """A flag that did nothing would leave its user counting on it."""
    for name in names:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} {why}")


def _check_free(host: str, port: int, flag: str, patience_s: float) -> None:
    """Caddy would share a port with another Caddy, and say nothing."""
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return listen(host, port, flag).close()
        except TickroomError as error:
            if getattr(error.__cause__, "errno", None) == errno.EACCES:
                advice = "A port below 1024 needs a privilege, which the systemd unit of --print-unit grants."
                raise TickroomError(error.code, f"{error} {advice}") from error
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.1)
