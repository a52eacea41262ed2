"""Puts the built browser client into the wheel."""

from __future__ import annotations

import os
import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_web = runpy.run_path(str(Path(__file__).with_name("build_web.py")))


def _is_wanted() -> bool:
    return not os.environ.get("TICKROOM_SKIP_WEB_BUILD")  # the Makefile builds it alongside the install


class WebClientHook(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return ["py-rattler>=0.30"] if _is_wanted() and not _web["has_node"]() else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if _is_wanted():
            _web["build"]()
