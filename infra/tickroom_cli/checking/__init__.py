"""`tickroom check`: plays a game with bots, then plays it again in ways that must give the same bits."""
