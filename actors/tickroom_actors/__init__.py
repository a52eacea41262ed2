"""The Redis store, the hosts that run rooms, and the way to reach them."""
