"""The front door: HTTP routes, matchmaking and sockets. A gateway keeps no state, and runs no rules."""
