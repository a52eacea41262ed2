"""Runs in each of the hundreds of Python processes that the tests start, and takes a fifth off its start and exit.

Imports make little garbage, and an exit needs none collected. In between, the collector runs as usual.
"""

import atexit
import gc

OBJECTS_AT_START = 300_000  # more than the gateway's imports leave
USUAL = gc.get_threshold()


def collect_as_usual(*_):
    gc.callbacks.remove(collect_as_usual)
    if gc.get_threshold()[0] == OBJECTS_AT_START:  # unless the program has chosen for itself
        gc.set_threshold(*USUAL)


gc.set_threshold(OBJECTS_AT_START)
gc.callbacks.append(collect_as_usual)
atexit.register(gc.freeze)
