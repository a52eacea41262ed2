"""Functions written out for one game's fields, as `dataclasses` writes an `__init__`.

A loop over the fields takes two or three times as long, and these run for every entity and agent in every step.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any


def unrolled(parameters: str, expression: str, names: Mapping[str, Any]) -> Callable[..., Any]:
    """The expression may use `names`. A live client's schema comes from the network, so its text goes in by `repr`."""
    code = compile(f"lambda {parameters}: {expression}", "<unrolled>", "eval")
    function: Callable[..., Any] = eval(code, dict(names))
    return function
