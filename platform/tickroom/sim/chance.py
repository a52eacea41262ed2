"""A room's random numbers: a keyed hash of a counter. Seeing many tells a player nothing of the next."""

from __future__ import annotations

import random
from hashlib import blake2b
from typing import Any, NoReturn

from tickroom.rules.budget import charge


class Chance(random.Random):
    """Its whole state is `draws`, so saving it and undoing a handler's draws are both one number."""

    def __init__(self, secret: bytes) -> None:
        self._key = blake2b(secret, digest_size=32).digest()
        self.draws = 0

    def getrandbits(self, k: int) -> int:
        words = (k + 63) // 64
        charge(12 * words)
        bits = 0
        for _ in range(words):
            self.draws += 1
            word = blake2b(self.draws.to_bytes(8, "little"), key=self._key, digest_size=8).digest()
            bits = bits << 64 | int.from_bytes(word, "little")
        return bits >> (64 * words - k)

    def random(self) -> float:
        return self.getrandbits(53) / 2**53

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return self.normalvariate(mu, sigma)  # the standard one keeps a second value where no save would find it

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("room.random is seeded by the room. For a sequence of your own, use random.Random(seed).")

    seed = getstate = setstate = _refuse
