"""`tickroom drill`: bots play a game on a private stack, while its parts are killed and frozen."""
