"""`tickroom doctor`, against real servers and made-up keys."""

import json
import re
import resource
import socket
import subprocess

import pytest
from click.testing import CliRunner

from support.servers import RedisServer, free_port
from support.stacks import TICKROOM, environment
from tickroom_cli.doctor import cluster, keys, machine, store
from tickroom_cli.main import main


def by_name(checks):
    return {check.name: check for check in checks}


def statuses(checks):
    return {check.name: check.status for check in checks}


def test_it_names_sources_shows_no_value_writes_nothing_and_dials_only_what_it_is_given(places, strace, tmp_path):
    (tmp_path / "redis").mkdir()
    with RedisServer(tmp_path / "redis") as redis:
        redis.client.config_set("requirepass", "made-up-password")
        url = places.at_home("TICKROOM_REDIS_URL", f"redis://:made-up-password@127.0.0.1:{redis.port}")
        fal = places.in_workspace("FAL_KEY", "made-up-fal")
        before, ray_port = sorted([*places.home.rglob("*"), *places.workspace.rglob("*")]), free_port()
        trace = [strace, "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg", "-o", tmp_path / "trace"]
        command = [*trace, *TICKROOM, "doctor", "--json", "--ray", f"127.0.0.1:{ray_port}", "--port", str(redis.port)]
        variables = environment(**places.variables, ELEVENLABS_API_KEY="made-up-eleven")
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
        assert redis.client.dbsize() == 0
    report = json.loads(done.stdout)
    checks = {check["name"]: (check["status"], check["detail"]) for check in report["checks"]}
    assert (done.returncode, report["ok"]) == (1, False)
    assert checks["FAL_KEY"] == ("ok", f"from {fal}")
    assert checks["TICKROOM_REDIS_URL"] == ("ok", f"from {url}")
    assert checks["ELEVENLABS_API_KEY"] == ("ok", "from the environment")
    assert [checks[name][0] for name in ("redis", "wasmtime", "ray head", "port")] == ["ok", "ok", "todo", "optional"]
    assert "made-up" not in done.stdout + done.stderr
    assert sorted([*places.home.rglob("*"), *places.workspace.rglob("*")]) == before
    dialled = re.findall(r'sin6?_port=htons\((\d+)\).*?"([^"]+)"', (tmp_path / "trace").read_text())
    assert set(dialled) == {(str(redis.port), "127.0.0.1"), (str(ray_port), "127.0.0.1")}


def test_production_asks_for_more_and_the_commands_that_it_gives_work(places, monkeypatch):
    monkeypatch.setattr(machine, "ENGINES", ())
    assert "do this   TICKROOM_" not in CliRunner().invoke(main, ["doctor"]).output
    done = CliRunner().invoke(main, ["doctor", "--production"])
    assert done.exit_code == 1
    assert "do this   TICKROOM_SECRET" in done.output and "do this   redis" in done.output

    places.at_home("TICKROOM_SECRET", "short")
    places.in_workspace("STUDIO_KEY", "made-up").chmod(0o644)
    subprocess.run(["git", "init", "-q"], check=True)
    todo = [check for check in keys.check_keys(production=True) if check.status == "todo"]
    assert [check.name for check in todo] == ["TICKROOM_SECRET", "TICKROOM_OPERATOR_TOKEN", "STUDIO_KEY", "key folder"]
    for check in todo:
        subprocess.run(check.command, shell=True, check=True)
    assert "todo" not in statuses(keys.check_keys(production=True)).values()


def test_a_key_that_hides_another_is_pointed_out(places):
    places.at_home("FAL_KEY", "made-up-1")
    hidden = places.in_workspace("FAL_KEY", "made-up-2")
    assert by_name(keys.check_keys(False))["FAL_KEY"].detail.endswith(f"hides another in {hidden}")


def test_redis_settings_are_judged(tmp_path):
    with RedisServer(tmp_path, "--maxmemory-policy", "allkeys-lru", "--maxmemory", "1") as redis:
        faults = ["redis eviction", "redis memory", "redis persistence", "redis password"]
        assert [statuses(store.check_redis(redis.url, False))[name] for name in faults] == ["todo"] * 2 + [
            "optional"
        ] * 2
        found = by_name(store.check_redis(redis.url, True))
        assert [found[name].status for name in faults] == ["todo"] * 4
        for name in faults:
            words = found[name].command.partition("#")[0].replace('"$PASSWORD"', "made-up").split()
            redis.client.execute_command(*words[1:])
        redis.client.config_set("maxmemory", 0)
        url = redis.url.replace("//", "//:made-up@")
        assert set(statuses(store.check_redis(url, True)).values()) == {"ok"}
        assert "refused" in store.check_redis(redis.url.replace("//", "//:wrong@"), True)[0].detail
        redis.client.execute_command("ACL", "SETUSER", "default", "-config")
        assert "not disclosed" in by_name(store.check_redis(url, True))["redis persistence"].detail


@pytest.mark.parametrize("url", ["made-up", "redis://:made-up@127.0.0.1:{port}", "redis://127.0.0.1:made-up"])
def test_a_bad_redis_url_is_not_quoted(url):
    (check,) = store.check_redis(url.format(port=free_port()), False)
    assert check.status == "todo" and "made-up" not in repr(check)


def test_an_engine_that_is_absent_or_broken_is_told_apart(tmp_path, monkeypatch):
    assert machine.check_engine(machine.Engine("absent_engine", "it", "tests")).status == "optional"
    assert machine.check_engine(machine.Engine("absent_engine", "it", "tests", is_needed=True)).status == "todo"
    (tmp_path / "broken_engine.py").write_text("raise OSError('libGL is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    check = machine.check_engine(machine.Engine("broken_engine", "it", "tests"))
    assert check.status == "todo" and "libGL is missing" in check.detail


def test_ports_and_limits(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert machine.check_port(port).status == "optional"
    assert machine.check_port(port).status == "ok"
    for hard, status in ((4096, "todo"), (65536, "ok")):
        monkeypatch.setattr(resource, "getrlimit", lambda _, hard=hard: (1024, hard))
        assert statuses(machine.check_limits(production=True))["open files"] == status


def test_without_an_address_ray_is_only_looked_for():
    assert statuses(cluster.check_ray(None)) == {"ray": "ok"}
