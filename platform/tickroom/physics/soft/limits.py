"""Bounds on ropes and cloth. Whatever would pass one is refused in the handler, or the build, that tried."""

MAX_ROPES = 256
MAX_CLOTHS = 64
MAX_POINTS = 8192  # of all of them; steps add to a room's state, which must stay within its own limit
MAX_ROPE_POINTS = 256
MAX_CLOTH_SIDE = 64
MAX_BINDINGS = 64  # of one rope or cloth
MAX_COLLIDERS = 32  # of one rope or cloth
MAX_CONTACTS = 256  # reported by one rope or cloth for one step; further ones still collide
MAX_SUBSTEPS = 128
MAX_ITERATIONS = 32
MAX_STEP_S = 0.25
MAX_COORDINATE_M = 1e6
