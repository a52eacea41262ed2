"""A room's bounds. Whatever would pass one is refused inside the handler that tried, which is then undone."""

MAX_STATE_BYTES = 2 * 2**20  # fields and timers, packed
MAX_ENTITIES = 20_000
MAX_TIMERS = 10_000
MAX_CHARACTER_BYTES = 64 * 2**10
MAX_EVENT_BYTES = 16 * 2**10  # of one event, reply or timer's arguments
MAX_RESULT_BYTES = 64 * 2**10
MAX_CALLS = 64  # waiting for replies
MAX_CALL_S = 86_400
MAX_NAME_LENGTH = 32
MAX_LOG_LENGTH = 2000
MAX_LOG_LINES = 100  # in one step, and as many faults; further ones are dropped

BYTES_PER_UNIT = 4  # what checking and packing changed state costs
DERIVED_BUDGETS = 100  # building a derived value may cost this many handlers' budgets
