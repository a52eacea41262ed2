"""Compiles the hot path with mypyc: `python infra/build_native.py FOLDER`.

FOLDER gets a copy of the four packages, with compiled modules beside their sources. Put it on PYTHONPATH to run it.
Nothing compiled is ever written into the checkout, where it would hide later edits.
"""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_PROJECT = tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))
PACKAGES: list[str] = _PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
MODULES: list[str] = _PROJECT["tool"]["tickroom"]["compiled"]
REQUIREMENTS: list[str] = _PROJECT["dependency-groups"]["native"]

# A wheel is built without Tickroom's dependencies, so no build may see them, or builds would differ.
_MYPY_OPTIONS = ["--config-file=", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
_C_OPTIONS = [
    "-ffp-contract=off",  # a fused multiply-add rounds once where Python rounds twice, and hashes would differ
    "-fvisibility=hidden",  # so that its functions call each other directly, and not through the loader's table
    "-Wno-error",  # a newer compiler's warning is no reason to refuse an install
]


def has_compiler() -> bool:
    """And Python's headers, which some systems package apart."""
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")
    probe = [*compiler, "-I", sysconfig.get_path("include"), "-fsyntax-only", "-x", "c", "-"]
    try:
        return subprocess.run(probe, input=b"#include <Python.h>\n", capture_output=True).returncode == 0
    except OSError:
        return False


def build(folder: Path) -> None:
    from mypyc.build import mypycify
    from setuptools import Distribution

    if any(folder == (_ROOT / package).parent for package in PACKAGES):
        sys.exit(f"{folder} holds sources. Name a folder of its own.")
    for package in PACKAGES:
        copy = folder / Path(package).name
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(_ROOT / package, copy)
    sources = [f"{module.replace('.', '/')}.py" for module in MODULES]
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as scratch:
        extensions = mypycify(
            [*_MYPY_OPTIONS, f"--cache-dir={scratch}/cache", *sources],
            opt_level="1",  # the code is mostly calls into Python, so a higher level only takes longer to build
            debug_level="0",
            target_dir=scratch,
            group_name="tickroom._native",
        )
        for extension in extensions:
            extension.extra_compile_args = [*extension.extra_compile_args, *_C_OPTIONS]
        command = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
        command.build_lib, command.build_temp = ".", scratch
        command.ensure_finalized()
        command.run()


if __name__ == "__main__":
    if not has_compiler():
        sys.exit("Compiling needs a C compiler and Python's headers. On Debian: apt install gcc python3-dev")
    build(Path(sys.argv[1]).resolve())
