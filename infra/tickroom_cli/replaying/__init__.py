"""`tickroom replay`: a room's journal, played again on this machine."""
