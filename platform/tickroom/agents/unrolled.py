"""Functions written out for one game's fields, as `dataclasses` writes an `__init__`.

A loop over the fields takes two or three times as long, and these run for every entity and agent in every step.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from types import CodeType
from typing import Any


def unrolled(parameters: str, expression: str, names: Mapping[str, Any]) -> Callable[..., Any]:
    """The expression may use `names`. A live client's schema comes from the network, so its text goes in by `repr`."""
    function: Callable[..., Any] = eval(_compiled(f"lambda {parameters}: {expression}"), dict(names))
    return function


@lru_cache(maxsize=512)  # each episode asks for the same ones
def _compiled(source: str) -> CodeType:
    return compile(source, "<unrolled>", "eval")
