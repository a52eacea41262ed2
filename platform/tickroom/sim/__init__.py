"""The room itself: its tick, seats, budget and save. Time and chance are passed in, and nothing here does I/O."""
