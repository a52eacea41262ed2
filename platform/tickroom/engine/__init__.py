"""Moves a room's bodies, and answers its collision queries, with one compiled module per room kind."""
