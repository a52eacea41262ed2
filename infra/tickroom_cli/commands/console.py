"""`tickroom console`"""

from __future__ import annotations

import webbrowser

import click

from tickroom_cli.remote import Remote, url_option


@click.command()
@url_option
@click.option("--print", "only_print", is_flag=True, help="Print the address, which holds your token.")
def command(url: str | None, only_print: bool) -> None:
    """Open the console in a browser, signed in."""
    remote = Remote(url)
    if only_print:
        click.echo(remote.console_address())
    elif not webbrowser.open(remote.console_address()):
        click.echo(f"No browser was found. The console is at {remote.url}/console; --print gives a signed-in address.")
