"""Processes are forked from a real template, through the launcher that a raylet runs."""

import json
import subprocess
import sys

import psutil
import pytest

from support.servers import free_port, wait_until
from support.stacks import DevStack, environment, is_alive, tickroom
from support.witness import LEDGER, witnesses
from tickroom_actors.cluster import ray_launcher, template
from tickroom_actors.cluster.ray_settings import deferring
from tickroom_actors.cluster.template_keeper import MOST_DEATHS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

# As a node does, but with no raylet. Each line that it is sent is a time at which to tend the template.
KEEPER = """
import json, os, sys
from pathlib import Path
from tickroom_actors.cluster.ray_settings import ACTOR_ENVIRONMENT, import_ray
from tickroom_actors.cluster.template_keeper import TemplateKeeper
import_ray(Path("home").absolute(), "a secret")
os.environ.update(ACTOR_ENVIRONMENT, TICKROOM_TEMPLATE_SOCKET="socket")
warnings = []
keeper = TemplateKeeper(Path("socket"), warnings.append)
print(json.dumps(dict(os.environ)), flush=True)
for line in sys.stdin:
    keeper.tend(float(line))
    print(json.dumps(warnings), flush=True)
"""
REPORT = """
import gc, json, os, random, secrets, sys, uuid
facts = {"forked": "ray" in sys.modules, "arguments": sys.argv[1:], "mark": os.environ["MARK"], "input": input()}
facts |= {"collects": gc.isenabled(), "hash": hash("tickroom"), "child": os.system("exit 3") >> 8}
if facts["forked"]:
    facts["numpy"] = "numpy" in sys.modules
    import numpy, ray
    facts["chance"] = [random.random(), secrets.token_hex(), uuid.uuid4().hex, numpy.random.random()]
    facts["chance"].append(ray.NodeID.from_random().hex())
print(json.dumps(facts))
"""


class Kept:
    def __init__(self, folder, **variables):
        self.folder = folder
        (folder / "report.py").write_text(REPORT)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.keeper = subprocess.Popen(
            [sys.executable, "-c", KEEPER], cwd=folder, env=environment(**variables), **pipes
        )

    def __enter__(self):
        self.environment = json.loads(self.keeper.stdout.readline())
        return self

    def __exit__(self, *_):
        children = psutil.Process(self.keeper.pid).children()
        self.keeper.communicate()
        wait_until(lambda: not any(map(is_alive, children)), "the template to end with its keeper")

    @property
    def template(self):
        (only,) = psutil.Process(self.keeper.pid).children()
        return only

    def tend_once_ended(self, now):
        ended = self.template
        wait_until(lambda: not is_alive(ended) and ended.num_threads() == 1, "the template to end", 60)
        print(now, file=self.keeper.stdin, flush=True)
        return json.loads(self.keeper.stdout.readline())

    def launch(self, *arguments, **variables):
        context = "--serialized-runtime-env-context=" + json.dumps({"env_vars": variables})
        command = [sys.executable, ray_launcher.__file__, "report.py", context, "--language=PYTHON", *arguments]
        marked = {**self.environment, "MARK": "é"}
        done = subprocess.run(command, cwd=self.folder, env=marked, input=b"typed\n", capture_output=True, timeout=60)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    with Kept(tmp_path_factory.mktemp("template")) as running:
        yield running


def test_a_forked_process_finds_what_a_plain_one_would(kept):
    forked, plain = kept.launch("--a=b c", PYTHONHASHSEED="0"), kept.launch("--a=b c", UNKNOWN_TO_THE_TEMPLATE="1")
    assert (forked.pop("forked"), plain.pop("forked")) == (True, False)
    del forked["chance"], forked["numpy"]
    assert forked == plain
    assert (plain["arguments"], plain["mark"], plain["input"], plain["child"]) == (["--a=b c"], "é", "typed", 3)


def test_numpy_is_preloaded_only_once_a_child_has_imported_it(kept):
    kept.template.kill()
    kept.tend_once_ended(0)
    assert [kept.launch()["numpy"] for _ in range(2)] == [False, True]


def test_each_child_has_chance_of_its_own(kept):
    first, second = kept.launch()["chance"], kept.launch()["chance"]
    assert [one == other for one, other in zip(first, second, strict=True)] == [False] * 5


def test_the_template_has_one_thread_and_no_connection(kept):
    assert kept.launch()["forked"]
    assert kept.template.num_threads() == 1
    assert [each.laddr for each in kept.template.net_connections("all")] == ["socket"]  # where it listens


@pytest.mark.long
def test_a_template_that_cannot_fork_safely_gives_way_to_plain_starts(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, threading\n"
        f"if {template.__name__!r} in sys.orig_argv:\n"
        "    threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
    )
    with Kept(tmp_path, PYTHONPATH=str(tmp_path)) as kept:
        for now in range(MOST_DEATHS):
            warnings = kept.tend_once_ended(now)
        assert ["plainly" in each for each in warnings] == [False, False, True]
        assert not kept.launch()["forked"]


@pytest.mark.long
async def test_rooms_outlive_their_template_and_still_end_with_the_node(tmp_path):
    with DevStack(tmp_path, LEDGER) as stack:
        async with witnesses(stack.url, "ledger", ["orphaned"]) as (player,):
            room = stack.room(player.seat.room)
            orphan = psutil.Process(room["pid"])
            assert template.__name__ in orphan.parent().cmdline()
            orphan.parent().kill()
            stack.until_said("is being replaced")
            async with witnesses(stack.url, "ledger", ["a", "b", "c"]) as others:  # more than there were spares
                parents = [psutil.Process(stack.room(each.seat.room)["pid"]).parent() for each in others]
            assert any(template.__name__ in each.cmdline() for each in parents)
            assert stack.room(player.seat.room)["generation"] == room["generation"]
            player.assert_unbroken()
        assert orphan in psutil.Process(stack.process.pid).children(recursive=True)
        stack.process.kill()
        wait_until(lambda: not stack.family(), "all of the node to end")


@pytest.mark.long
async def test_plain_starts_are_a_setting(tmp_path):
    with DevStack(tmp_path, LEDGER, TICKROOM_ACTOR_START="plain") as stack:
        async with witnesses(stack.url, "ledger", ["plain"]) as (player,):
            actor = psutil.Process(stack.room(player.seat.room)["pid"])
            assert (actor.parent().name(), actor.environ()["PYTHONHASHSEED"]) == ("raylet", "0")
            assert not any("wasmtime" in each.path for each in actor.memory_maps())


def test_a_deferred_module_loads_on_first_use_and_later_imports_get_the_real_one(tmp_path, monkeypatch):
    (tmp_path / "put_off.py").write_text("ANSWER = 42")
    monkeypatch.syspath_prepend(tmp_path)
    with deferring("put_off"):
        import put_off
    assert "put_off" not in sys.modules
    assert put_off.ANSWER == 42
    assert sys.modules.pop("put_off").__file__ == str(tmp_path / "put_off.py")


def test_a_wrong_setting_is_named(tmp_path):
    needed = {"TICKROOM_SECRET": "s" * 32, "TICKROOM_REDIS_URL": f"redis://127.0.0.1:{free_port()}"}
    done = tickroom("node", "--head", cwd=tmp_path, TICKROOM_ACTOR_START="no", **needed)
    assert done.returncode == 1 and "TICKROOM_ACTOR_START must be fork or plain" in done.stderr
