"""The pages that scripts/write_reference.py writes."""

import runpy
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from compatibility.surface import PINNED, ROOT

SCRIPT = runpy.run_path(str(ROOT / "scripts/write_reference.py"))


@pytest.fixture(scope="module")
def pages():
    return {path.name: text for path, text in SCRIPT["pages"]().items()}


def test_the_generated_pages_are_fresh(pages):
    stale = [name for name, text in pages.items() if Path(ROOT, "docs/reference", name).read_text("utf-8") != text]
    assert not stale, f"Run `make reference` to rewrite {stale}."


def test_every_pinned_flag_and_route_is_on_its_page(pages):
    sections = dict(part.split("\n", 1) for part in pages["commands.md"].split("\n### ")[1:])
    for line in (PINNED / "commands.txt").read_text().splitlines()[1:]:
        name = " ".join(word for word in line.split() if word.islower() and not word.startswith("-"))
        for flag in (flag for word in line.split() if word.startswith("-") for flag in word.split("/")):
            assert flag in sections[name], line
    for line in (PINNED / "routes.txt").read_text().splitlines():
        if not line.startswith(" "):
            assert f"**`{line.partition(' for ')[0]}`**" in pages["routes.md"]


def test_no_code_is_explained_twice():
    sections = tomllib.loads(SCRIPT["MEANINGS"].read_text("utf-8"))["section"]
    counts = Counter(code for section in sections for code in section["codes"])
    assert [code for code, count in counts.items() if count > 1] == []
