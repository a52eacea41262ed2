"""Locust's entry point: it finds the users among this module's names."""

from locust import events

from tickroom_cli.loadtesting.deployer import Operator
from tickroom_cli.loadtesting.hooks import install
from tickroom_cli.loadtesting.users import Player, Recaller, Spectator, Stormer

__all__ = ["Operator", "Player", "Recaller", "Spectator", "Stormer"]

install(events)
