"""The hot path, as the wheel has it compiled, does what its source does."""

import json
import os
import runpy
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.stacks import environment, tickroom
from support.wheels import ROOT, build_wheel
from tickroom.bundle.builder import build_game
from tickroom.starters import starter_folder

NATIVE = runpy.run_path(str(ROOT / "infra/build_native.py"))

# Compiled code checks annotations as it runs, so these are the tests that hand it the most kinds of value.
TESTS = [
    "gateway/test_sockets.py",
    "rules/test_faults.py",
    "rules/test_nesting.py",
    "rules/test_seats.py",
    "rules/test_state.py",
    "wire/test_codecs.py",
    "wire/test_delivery.py",
    "wire/test_flow.py",
    "wire/test_sight.py",
]

pytestmark = pytest.mark.timeout(900)


def python(*arguments, packages=""):
    path = os.pathsep.join(filter(None, [str(packages), str(ROOT / "tests")]))
    variables = environment(PYTHONPATH=path, PYTHONHASHSEED="0")
    variables.pop("PYTEST_DISABLE_PLUGIN_AUTOLOAD", None)
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    if not NATIVE["has_compiler"]():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a C compiler and Python's headers")
    folder = tmp_path_factory.mktemp("compiled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TICKROOM_SKIP_WEB_BUILD", "1")
        wheel = build_wheel(folder)
    assert f"-cp3{sys.version_info.minor}-" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "unpacked")
    (folder / "unpacked/tickroom_gateway/web").symlink_to(ROOT / "gateway/tickroom_gateway/web")
    return folder / "unpacked"


def test_every_listed_module_is_compiled_in_the_wheel_and_none_in_the_checkout(compiled):
    show = "import importlib, sys; print(*(importlib.import_module(name).__file__ for name in sys.argv[1:]), sep='\\n')"
    files = [Path(line) for line in python("-c", show, *NATIVE["MODULES"], packages=compiled).splitlines()]
    assert [(each.suffix, each.is_relative_to(compiled)) for each in files] == [(".so", True)] * len(NATIVE["MODULES"])
    assert [each for package in NATIVE["PACKAGES"] for each in (ROOT / package).rglob("*.so")] == []


def test_no_exception_is_a_native_class(compiled):
    """Its dict would lie where `TickroomError` keeps its weak references, and a later collection would crash."""
    show = (
        "import importlib, sys\n"
        "for module in map(importlib.import_module, sys.argv[1:]):\n"
        "    for each in vars(module).values():\n"
        "        if isinstance(each, type) and '__mypyc_attrs__' in vars(each):\n"
        "            print(issubclass(each, BaseException))"
    )
    assert set(python("-c", show, *NATIVE["MODULES"], packages=compiled).split()) == {"False"}


def test_doctor_says_which_is_running(compiled, tmp_path):
    def hot_path(packages):
        checks = json.loads(tickroom("doctor", "--json", cwd=tmp_path, PYTHONPATH=str(packages)).stdout)["checks"]
        return next((each["status"], each["detail"].split()[0]) for each in checks if each["name"] == "hot path")

    assert (hot_path(compiled), hot_path("")) == (("ok", "compiled"), ("optional", "plain"))


def test_both_give_the_same_hashes_frames_and_saves(compiled, tmp_path):
    builds = [ROOT / "tests/compatibility/releases/0.1.0/transcript.build"]
    for name in ("arena", "dig", "town", *(["playground"] if find_spec("pybullet") else [])):
        builds.append(tmp_path / name)
        builds[-1].write_bytes(build_game(starter_folder(name)).to_bytes())
    script = Path(__file__).with_name("matches.py")
    plain = json.loads(python(script, *builds))
    assert all(len(set(match["hashes"])) > 50 for match in plain.values())
    assert json.loads(python(script, *builds, packages=compiled)) == plain


def test_the_compiled_modules_pass_their_sources_tests(compiled, tmp_path):
    paths = [f"tests/{each}" for each in TESTS]
    options = ["-q", "--tb=short", "-m", "not long and not source_only", f"--basetemp={tmp_path}"]
    python("-m", "pytest", *options, *paths, packages=compiled)
