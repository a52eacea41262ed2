"""Release 0.1.0 itself, taken from git. It runs on today's dependencies, whose pins include all of its own."""

import subprocess
from pathlib import Path

import pytest

COMMIT = "c559740"
ROOT = Path(__file__).parents[2]


def from_git(*arguments):
    """A git command's output. Without 0.1.0's commit, it skips the test."""
    try:
        subprocess.run(["git", "cat-file", "-e", f"{COMMIT}^{{commit}}"], cwd=ROOT, check=True, capture_output=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"needs the git history, to take release 0.1.0 ({COMMIT}) from")
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, capture_output=True).stdout
