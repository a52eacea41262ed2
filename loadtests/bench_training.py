"""What a training environment adds to the bare step: arena, 8 agents, default observations, actions and rewards.

The bare step is the same journal, run by a simulation with no environment round it. Each slice of an episode is
timed both ways in turn, so that a noisy machine slows both alike. It exits with 1 if a target is missed.
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tickroom.replays.parts import HASH_BYTES
from tickroom.sim.journal import Entry
from tickroom.sim.simulation import Simulation
from tickroom.starters import starter_folder
from tickroom.training import parallel_env

AGENTS = 8
SLICE = 100
TURNS = 3  # of one process against two
MOST_ADDED = 0.5
LEAST_FOR_TWO = 1.6  # times one process
AIM = 10_000  # agent-steps a second; it depends on the machine, so it is only reported


def random_actions(env, steps):
    shape = (steps, AGENTS, *env.action_space("player_0").shape)
    drawn = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    return [dict(zip(env.possible_agents, each, strict=True)) for each in drawn]


def timed(work, items):
    started = time.process_time()
    for each in items:
        work(each)
    return (time.process_time() - started) / len(items)


def decoded(lines):
    return [(Entry.from_bytes(each[HASH_BYTES:]), each[:HASH_BYTES]) for each in lines]


def overhead(folder, steps):
    env = parallel_env(folder, AGENTS)
    reset_s = timed(env.reset, range(10))
    episode, actions = env._episode, random_actions(env, steps)
    bare = Simulation.restore(env._setup.game, episode._first_save)

    def step_bare(line):
        assert bare.step(line[0]).hash == line[1]
        bare.take_changes()

    timed(step_bare, decoded(episode.journal))
    pairs = [
        (timed(env.step, actions[at : at + SLICE]), timed(step_bare, decoded(episode.journal[-SLICE:])))
        for at in range(0, steps, SLICE)
    ]
    assert env.agents  # or the round has ended, and the last steps did nothing
    env_s, bare_s = map(statistics.median, zip(*pairs, strict=True))
    added = statistics.median(whole / part - 1 for whole, part in pairs)
    print(f"bare step {bare_s * 1e6:.0f} µs, environment {env_s * 1e6:.0f} µs: it adds {added:.0%}")
    print(f"{AGENTS / env_s:,.0f} agent-steps a second of CPU, where the aim is {AIM:,}")
    print(f"a reset takes {reset_s * 1e3:.1f} ms")
    return added


def work(folder, steps, together, rates, core):
    os.sched_setaffinity(0, [core])  # the run is too short for the scheduler to spread them
    env = parallel_env(folder, AGENTS)
    env.reset(seed=0)
    actions = random_actions(env, steps)
    together.wait()
    started = time.perf_counter()
    for each in actions:
        env.step(each)
    assert env.agents
    rates.put(AGENTS * steps / (time.perf_counter() - started))


def rate(folder, steps, processes):
    """Agent-steps a second of wall time."""
    context = multiprocessing.get_context("spawn")
    together, rates = context.Barrier(processes), context.Queue()
    cores = sorted(os.sched_getaffinity(0))
    workers = [
        context.Process(target=work, args=(folder, steps, together, rates, cores[each % len(cores)]))
        for each in range(processes)
    ]
    for each in workers:
        each.start()
    slowest = min(rates.get(timeout=120) for _ in workers)
    for each in workers:
        each.join()
    return processes * slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=30, help=f"of {SLICE} steps; a round has 60")
    steps = parser.parse_args().slices * SLICE
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "arena"
        shutil.copytree(starter_folder("arena"), folder, ignore=shutil.ignore_patterns("agent.py"))
        added = overhead(folder, steps)
        turns = [(rate(folder, steps, 1), rate(folder, steps, 2)) for _ in range(TURNS)]
    one, two = map(statistics.median, zip(*turns, strict=True))
    print(f"one process {one:,.0f} agent-steps a second, two {two:,.0f}: {two / one:.2f}×")
    misses = []
    if added > MOST_ADDED:
        misses.append(f"Missed: the environment may add {MOST_ADDED:.0%}.")
    if two < LEAST_FOR_TWO * one:
        misses.append(f"Missed: two processes should give {LEAST_FOR_TWO}× one. They need two idle cores.")
    sys.exit("\n".join(misses) or 0)


if __name__ == "__main__":
    main()
