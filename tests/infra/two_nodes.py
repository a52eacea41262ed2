"""Runs one of infra/deploy's deployments: `two_nodes.py KIND FOLDER`, as the first process of new namespaces.

Each machine is a network namespace on one bridge, with its own name, processes, /tmp and home. No route leads out,
and the kernel ends everything when this process ends. test_deploy_files.py starts it.
"""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import psutil

from support.deployments import ADDRESSES, DEPLOY, DEPLOYMENTS, KEYS, PUBLIC_URL, Process, compose_file
from support.deployments import kubernetes_objects as objects
from support.servers import wait_until
from support.stacks import TICKROOM, Operated, Service, http, read_each
from support.witness import LEDGER, assert_paid_once, keep_paying, meanwhile, until, witnesses

HOME = "/var/lib/tickroom"
ALIASES = {"head": "tickroom-head-svc", "proxy": PUBLIC_URL.removeprefix("https://")}


def sh(script):
    subprocess.run(["sh", "-ec", script], check=True)


class Site(Operated):
    url, operator_token = PUBLIC_URL, KEYS["TICKROOM_OPERATOR_TOKEN"]

    def __init__(self, deployment, folder):
        self.deployment, self.folder, self.services, self.holders = deployment, folder, {}, {}

    def wire(self):
        """This process is the player's machine."""
        assert os.getpid() == 1 and not any(psutil.net_if_stats()[name].isup for name in psutil.net_if_stats())
        address = self.deployment.address
        names = [f"{address(name)} {name} {ALIASES.get(name, '')}\n" for name in ADDRESSES]
        (self.folder / "hosts").write_text("".join(["127.0.0.1 localhost\n", *names]))
        (self.folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        sh(f"""mount --bind {self.folder}/hosts /etc/hosts; mount --bind {self.folder}/resolv.conf /etc/resolv.conf
            mount -t tmpfs none /run; mount -t tmpfs none /var/lib; mount -t tmpfs none /var/log
            mkdir -p {HOME} /var/lib/nginx /var/log/nginx
            ip link set lo up; ip link add name switch type bridge; ip link set switch up
            ip address add {address("player")}/24 dev switch""")
        for name in ADDRESSES.keys() - {"player"}:
            sh(f"""ip netns add {name}; ip link add name to-{name} type veth peer name eth0 netns {name}
                ip link set to-{name} master switch up; ip -n {name} address add {address(name)}/24 dev eth0
                ip -n {name} link set lo up; ip -n {name} link set eth0 up
                test -z "$(ip -n {name} route show default)" """)

    def start(self, name, process, program=TICKROOM):
        home, tmp = self.folder / f"home-{process.machine}", self.folder / f"tmp-{process.tmp}"
        keys = home / ".tickroom/keys"
        keys.mkdir(parents=True, exist_ok=True)
        tmp.mkdir(exist_ok=True)
        for key, value in process.key_files.items():
            (keys / key).touch(0o600)
            (keys / key).write_text(value)
        setup = f"hostname {process.machine}; mount -t proc proc /proc; mount --bind {home} {HOME}"
        setup += f'; mount --bind {tmp} /tmp; cd {HOME}; exec "$@"'
        enter = ["nsenter", f"--pid=/proc/{self.first_process(process.pids)}/ns/pid"]
        enter += ["ip", "netns", "exec", process.machine, "unshare", "--uts", "sh", "-ec", setup, "sh", *program]
        variables = {**process.variables, "HOME": HOME, "TICKROOM_WORKSPACE": HOME, "TMPDIR": "/tmp"}
        self.services[name] = Service(self.folder / f"{name}.log", *process.arguments, command=enter, **variables)
        return self.services[name].start()

    def first_process(self, name):
        """Holds a namespace of processes open, and collects its orphans."""
        if name not in self.holders:
            holder = psutil.Popen(["unshare", "--pid", "--fork", "sh", "-c", "sleep infinity & wait"])
            self.holders[name] = wait_until(holder.children, "a namespace")[0].pid
        return self.holders[name]

    def terminate(self, name):
        """SIGTERM to the command alone, since nsenter would not pass it on."""
        if self.services[name].process.poll() is None:
            psutil.Process(self.services[name].process.pid).children()[0].terminate()

    def start_others(self, redis_program):
        """Redis with Compose's settings, and nginx with only its certificate's folder changed."""
        (self.folder / "tmp-others").mkdir()
        for file in (self.folder / "tls").iterdir():
            (self.folder / "tmp-others" / file.name).write_bytes(file.read_bytes())
        (self.folder / "tmp-others/redis.conf").write_text(compose_file()["configs"]["redis"]["content"])
        proxy = (DEPLOY / "nginx.conf").read_text().replace("/etc/tickroom/tls", "/tmp")
        (self.folder / "tmp-others/nginx.conf").write_text(proxy)
        self.start(
            "proxy", Process("proxy", ["-c", "/tmp/nginx.conf", "-g", "daemon off;"], {}, "others", "others"), ["nginx"]
        )
        self.start("redis", Process("redis", ["/tmp/redis.conf"], {}, "others", "others"), [redis_program]).until_said(
            "Ready"
        )

    def beside(self, name, *arguments, program=TICKROOM, **variables):
        """Runs a command to its end, where and as another process runs."""
        host = self.deployment.processes[name]
        guest = Process(host.machine, arguments, host.variables | variables, host.tmp, host.pids)
        service = self.start(f"guest-{len(self.services)}", guest, program)
        service.process.wait(120)
        return service

    def nodes_of(self, players):
        ids = {each.seat.room for each in players}
        return {room["node"] if room["state"] == "live" else None for room in self.rooms() if room["id"] in ids}


async def play(site):
    """Through TLS, on both nodes; then one is stopped as its supervisor would stop it."""
    async with witnesses(site.url, "ledger", ["one", "two", "three"]) as players:
        receipts = [[] for _ in players]
        async with meanwhile(*(keep_paying(each.seat, its) for each, its in zip(players, receipts, strict=True))):
            await asyncio.gather(*(each.ticks(5) for each in players))
            assert site.nodes_of(players) == {"a", "b"}
            site.terminate("a")
            await until(lambda: site.services["a"].process.poll() is not None, "a to stop", 120)
            await until(lambda: site.nodes_of(players) == {"b"}, "every room to be on b")
            await asyncio.gather(*(each.ticks(5) for each in players))
        for player, its in zip(players, receipts, strict=True):
            player.assert_unbroken()
            assert_paid_once(its)
    assert "Saved the 0 rooms that had not moved" in site.services["a"].output


def check_doctor(site):
    arguments = site.deployment.processes["warden"].arguments

    def head_check(**variables):
        said = site.beside("a", "doctor", "--json", "--ray", arguments[arguments.index("--ray") + 1], **variables)
        return next(check for check in json.loads(said.output)["checks"] if check["name"] == "ray head")

    assert (found := head_check())["status"] == "ok" and found["detail"].startswith("3 nodes"), found
    wrong = dict.fromkeys(("TICKROOM_SECRET", "RAY_AUTH_TOKEN"), "made-up-wrong-" + "4" * 32)
    assert "another secret" in head_check(**wrong)["detail"]


def check_kuberay(site):
    """The readiness probe, the operator's wait for the head, and what the autoscaler would see and do."""
    cluster = objects()[0]
    (node,) = cluster["spec"]["workerGroupSpecs"][0]["template"]["spec"]["containers"]
    assert site.beside("b", program=node["readinessProbe"]["exec"]["command"]).process.returncode == 0
    assert site.beside("b", "drain", "b").process.returncode == 0  # with no place left, an actor has to wait
    said = site.beside("head", json.dumps(cluster), program=[sys.executable, Path(__file__).with_name("autoscale.py")])
    assert said.output.strip().endswith('{"rooms": 1}'), said.output


def check_secrecy(site):
    assert http("GET", f"{site.url}/metrics")[0] == 404
    assert http("GET", f"http://{site.deployment.address('gateway')}:8000/metrics")[0] == 200
    access = Path("/var/log/nginx/access.log").read_text()
    assert "/socket 101" in access and "ticket" not in access
    actors = site.services["b"].family("RoomActor")
    environments, commands = read_each(actors, "environ"), read_each(site.services["b"].family(), "cmdline")
    assert environments and not any(KEYS.keys() & each.keys() for each in environments)
    assert commands and not any("made-up" in shlex.join(each) for each in commands)


def main(kind, folder, redis_program):
    site = Site(DEPLOYMENTS[kind](), Path(folder))
    site.wire()
    site.start_others(redis_program)
    services = {name: site.start(name, process) for name, process in site.deployment.processes.items()}
    for name in "ab":
        services[name].until_said("has places for")
    services["gateway"].until_said("The gateway is running")
    site.deploy(LEDGER)
    check_doctor(site)
    asyncio.run(play(site))
    wait_until(lambda: "/socket 101" in Path("/var/log/nginx/access.log").read_text(), "the sockets to be logged")
    check_secrecy(site)
    if kind == "kuberay":
        check_kuberay(site)
    for name in ("a", "gateway", "warden", "b", "head"):
        site.terminate(name)
        assert services[name].process.wait(120) == 0, services[name].output
        assert "Traceback" not in services[name].output
    logs = [*site.folder.glob("*.log"), *site.folder.glob("*/**/logs/*.*"), *site.folder.glob("*/**/node.log")]
    assert not [log for log in logs if log.is_file() and b"made-up" in log.read_bytes()]


if __name__ == "__main__":
    main(*sys.argv[1:])
