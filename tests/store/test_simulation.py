"""Seeded chaos. `TICKROOM_SEED=N pytest tests/store/test_simulation.py -k holds` repeats one seed."""

import os

import pytest

from support.cosmos.chaos import Chaos
from support.cosmos.cosmos import Cosmos, Violation

SEEDS = [int(os.environ["TICKROOM_SEED"])] if "TICKROOM_SEED" in os.environ else range(2, 4)
FAULTS = 25

MUTATIONS = {
    "two writers": (
        "return is_owned(room) and room.generation == generation and room.activation == activation",
        "return true",
    ),
    "a hole in the journal": ("if room.seq + 1 ~= tonumber(seq) or room.hash ~= before then return 'behind' end", ""),
    "delivered twice": ("if tonumber(number) <= (tonumber(redis.call('GET', LAST)) or 0) then return 0 end", ""),
}


def play(redis_server, seed, mutation=None):
    redis_server.client.flushall()
    cosmos = Cosmos(redis_server.client, seed, mutation)
    print(f"seed {seed}")
    coins = cosmos.run(lambda cosmos: Chaos(cosmos, FAULTS).run())
    assert mutation is None or cosmos.storage.mutated, "The mutation no longer matches any script."
    return coins, cosmos.storage.trace.hexdigest()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_invariant_holds(redis_server, seed):
    coins, _ = play(redis_server, seed)
    assert coins > 10, "The players got too little done for the run to prove anything."


@pytest.mark.long
@pytest.mark.parametrize("seed", [4, 5, *range(100, 600)])
def test_many_seeds(redis_server, seed):
    play(redis_server, seed)


def test_a_seed_repeats_exactly(redis_server):
    assert play(redis_server, 11) == play(redis_server, 11)


@pytest.mark.parametrize("violation", MUTATIONS)
def test_it_fails_without_each_safeguard(redis_server, violation):
    with pytest.raises(Violation, match=rf"seed \d+: .*{violation}"):
        for seed in range(20):
            play(redis_server, seed, MUTATIONS[violation])
