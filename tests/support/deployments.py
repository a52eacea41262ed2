"""Reads the commands, variables and shared folders out of infra/deploy, as each file's own runner would."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import yaml

DEPLOY = Path(__file__).parents[2] / "infra/deploy"

PUBLIC_URL = "https://play.example.com"
ADDRESSES = {"head": 1, "a": 2, "b": 3, "gateway": 4, "redis": 5, "proxy": 10, "player": 99}
PASSWORD = "made-up-password-0123456789"
KEYS = {
    "TICKROOM_SECRET": "made-up-secret-" + "1" * 32,
    "TICKROOM_OPERATOR_TOKEN": "made-up-token-" + "2" * 32,
    "TICKROOM_REDIS_URL": f"redis://:{PASSWORD}@redis:6379/0",
}
DOT_ENV = {**KEYS, "REDIS_PASSWORD": PASSWORD, "TICKROOM_PUBLIC_URL": PUBLIC_URL}
KUBERNETES_SECRET = {**KEYS, "RAY_AUTH_TOKEN": "made-up-ray-token-" + "3" * 32}


@dataclass
class Process:
    machine: str
    arguments: list  # of `tickroom`
    variables: dict
    tmp: str  # processes that name the same one share /tmp
    pids: str  # and these see each other, which is how a warden finds its node
    key_files: dict = field(default_factory=dict)


@dataclass
class Deployment:
    subnet: str  # its first three numbers
    processes: dict

    def address(self, machine):
        return f"{self.subnet}.{ADDRESSES[machine]}"


def _expand(pattern, text, values):
    return re.sub(pattern, lambda found: values[found[1]], text)


def compose_file():
    return yaml.safe_load(_expand(r"\$\{(\w+):\?\}", (DEPLOY / "compose.yaml").read_text(), DOT_ENV))


def compose():
    file = compose_file()
    services = file["services"]

    def process(name, machine):
        service = services[name]
        volume = next(
            (each.removesuffix(":/tmp") for each in service.get("volumes", ()) if each.endswith(":/tmp")), None
        )
        machine = service.get("network_mode", machine).removeprefix("service:")
        own = f"{name}-{machine}"
        pids = f"{machine}-{machine}" if service.get("pid") == f"service:{machine}" else own
        return Process(machine, service["command"], service["environment"], volume or own, pids)

    processes = {name: process(name, name) for name in ("head", "warden", "gateway")}
    subnet = file["networks"]["edge"]["ipam"]["config"][0]["subnet"].rpartition(".")[0]
    return Deployment(subnet, processes | {name: process("node", name) for name in "ab"})


def kubernetes_objects():
    return list(yaml.safe_load_all((DEPLOY / "kuberay.yaml").read_text()))


def kuberay():
    deployment = Deployment("10.0.0", {})
    cluster, gateways, *_ = kubernetes_objects()
    (group,) = cluster["spec"]["workerGroupSpecs"]
    pods = {"head": cluster["spec"]["headGroupSpec"], "a": group, "b": group, "gateway": gateways["spec"]}
    for machine, owner in pods.items():
        pod = owner["template"]["spec"]
        for container in pod["containers"] + pod.get("initContainers", []):
            variables = {each["name"]: _value(each, deployment.address(machine)) for each in container["env"]}
            program, *arguments = (_expand(r"\$\((\w+)\)", each, variables) for each in container["command"])
            assert program == "tickroom"
            if machine != "gateway":  # what the operator adds
                kind = "headgroup" if machine == "head" else group["groupName"]
                variables |= {
                    "RAY_CLOUD_INSTANCE_ID": machine,
                    "RAY_NODE_TYPE_NAME": kind,
                    "RAY_enable_autoscaler_v2": "1",
                }
            mounts = {each["mountPath"]: each["name"] for each in container.get("volumeMounts", ())}
            name = machine if container["name"] == "node" else container["name"]
            tmp = f"{machine}-{mounts.get('/tmp', name)}"
            pids = machine if pod.get("shareProcessNamespace") else f"{machine}-{name}"
            deployment.processes[name] = Process(machine, arguments, variables, tmp, pids)
    return deployment


def _value(variable, address):
    source = variable.get("valueFrom", {})
    if "secretKeyRef" in source:
        return KUBERNETES_SECRET[source["secretKeyRef"]["key"]]
    return {"status.podIP": address}[source["fieldRef"]["fieldPath"]] if source else variable["value"]


def _settings(file):
    return dict(re.findall(r"^(\w+)=(.*)$", file.read_text(), re.MULTILINE))


def systemd():
    deployment = Deployment("10.0.0", {})
    placed = [("head", "head", "head"), ("a", "node", "a"), ("b", "node", "b"), ("gateway", "gateway", "gateway")]
    for name, unit, machine in [*placed, ("warden", "warden", "b")]:
        settings = _settings(DEPLOY / f"systemd/tickroom-{unit}.service")
        variables = _settings(DEPLOY / "systemd" / Path(settings["EnvironmentFile"]).name)
        variables["PRIVATE_ADDRESS"] = deployment.address(machine)
        program, *arguments = shlex.split(_expand(r"\$\{(\w+)\}", settings["ExecStart"], variables))
        assert Path(program).name == "tickroom"
        tmp = f"{machine}-{unit}" if settings.get("PrivateTmp") == "yes" else machine
        deployment.processes[name] = Process(machine, arguments, variables, tmp, machine, KEYS)
    return deployment


DEPLOYMENTS = {"compose": compose, "kuberay": kuberay, "systemd": systemd}
