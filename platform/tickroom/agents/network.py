"""A small trained policy that needs only numpy."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tickroom.errors import TickroomError


class Network:
    """Dense layers with tanh between them. The last scores each listed action, and one is drawn by softmax.

    A layer is its weights, of shape (outputs, inputs) as torch keeps them, and its biases.
    """

    def __init__(self, layers: Sequence[tuple[NDArray[Any], NDArray[Any]]], seed: int | None = None) -> None:
        self._layers = list(layers)
        self._rng = np.random.default_rng(seed)

    @classmethod
    def load(cls, path: str | Path, seed: int | None = None) -> Network:
        try:
            with np.load(path) as saved:
                count = max(1, len(saved.files) // 2)
                return cls([(saved[f"weights{at}"], saved[f"biases{at}"]) for at in range(count)], seed)
        except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
            raise TickroomError("invalid_agent", f"{path} is not a file that `Network.save` wrote: {error}") from error

    def save(self, path: str | Path) -> None:
        arrays: dict[str, Any] = {}
        for at, (weights, biases) in enumerate(self._layers):
            arrays |= {f"weights{at}": weights, f"biases{at}": biases}
        with open(path, "wb") as file:  # given a name, numpy would add ".npz" to it
            np.savez(file, **arrays)

    def scores(self, observation: NDArray[Any]) -> NDArray[Any]:
        if len(observation) != (inputs := self._layers[0][0].shape[1]):
            raise TickroomError("invalid_agent", f"The network takes {inputs} numbers, and got {len(observation)}.")
        values = observation
        for at, (weights, biases) in enumerate(self._layers):
            values = weights @ (np.tanh(values) if at else values) + biases
        return values

    def __call__(self, observation: Any) -> int:
        if isinstance(observation, Mapping):
            scores = np.where(observation["action_mask"], self.scores(observation["observation"]), -np.inf)
        else:
            scores = self.scores(observation)
        return int(np.argmax(scores + self._rng.gumbel(size=len(scores))))
