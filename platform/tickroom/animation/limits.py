"""What an animated character may have."""

MAX_BONES = 512
MAX_KEYS = 2_000_000  # in the played clips of one model
MAX_REGIONS = 8
MAX_LAYERS = 8  # the base layer included
MAX_STATES = 256
MAX_TRANSITIONS = 1024
MAX_TREE_CLIPS = 16
MAX_HITBOXES = 64
MAX_FADING = 4  # states that one region shows at once
MAX_SECONDS = 3600.0
MAX_SPEED = 100.0
MAX_VALUE = 1e6  # any number in a model, or in a declaration
MAX_TAPE_BYTES = 1024
