"""Metrics, the dashboard, readiness and logs."""

import json
import logging
import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.gateways import OPERATOR, eventually, open_front
from support.hosts import LocalHosts
from support.operating import READER, Operator
from tickroom.errors import TickroomError
from tickroom_actors.base import logs

DASHBOARD = json.loads((Path(__file__).parents[2] / "infra/deploy/grafana/tickroom.json").read_text())


async def scrape(front):
    text = b"".join([(await front.get(path, READER)).ok for path in ("/metrics", "/v1/metrics")]).decode()
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


async def test_rooms_are_measured_and_the_dashboard_names_only_what_is_served(operator):
    await operator.deploy(tick_hz=20)
    async with operator.join() as seat, operator.join(room="pit") as other:
        with pytest.raises(TickroomError):
            await seat.command("fail", text="once")
        for each in (seat, other):
            await operator.post(f"rooms/{each.room}/end")  # a room that stops reports at once
    ticks = sum([(await operator.get(f"rooms/{each.room}"))["tick"] for each in (seat, other)])

    async def counted():
        values = {each.name: each.value for each in await scrape(operator.front)}
        return values["tickroom_room_tick_seconds_count"] == ticks and values

    values = await eventually(counted, f"{ticks} ticks to be counted")
    assert (values["tickroom_room_faults_total"], values["tickroom_room_activations_total"]) == (1, 2)
    samples = await scrape(operator.front)
    (relayed,) = [
        each for each in samples if each.name.endswith("socket_bytes_total") and "out" in each.labels.values()
    ]
    assert values["tickroom_room_sent_bytes_total"] == relayed.value > 0

    labels = {each.name: set(each.labels) for each in samples}
    targets = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
    for target in targets:
        names = re.findall(r"tickroom_\w+", target["expr"])
        assert names and set(names) <= labels.keys(), target
        wanted = re.findall(r"(\w+)=~?\"", target["expr"]) + re.findall(r"\{\{(\w+)", target.get("legendFormat", ""))
        assert all(set(wanted) <= labels[name] | {"instance"} for name in names), target
    cluster = [each for each in samples if not each.name.startswith("tickroom_gateway_")]
    assert {label for each in cluster for label in each.labels} == {"game", "node", "le"}


async def test_the_metrics_are_those_that_the_manual_names(operator):
    page = (Path(__file__).parents[2] / "docs/reference/monitoring.md").read_text()
    documented = set()
    for prefix in ("tickroom_", "tickroom_gateway_"):
        table = page.partition(f"| `{prefix}…` |")[2].partition("\n\n")[0]
        cells = re.findall(r"^\| (`.*?) \|", table, re.M)
        documented |= {prefix + name for cell in cells for name in re.findall(r"`(\w+)`", cell)}
    text = b"".join([(await operator.front.get(path, READER)).ok for path in ("/metrics", "/v1/metrics")]).decode()
    served = set(re.findall(r"^# TYPE (tickroom_\w+)", text, re.M))
    assert {name for name in served if not name.endswith("_created")} == documented


async def test_readiness_says_whether_a_room_could_start(redis_url):
    async def capacity_is(wanted):
        return (await front.get("/readyz")).ok["capacity"] == wanted

    async with open_front(redis_url) as front:
        assert (await front.get("/readyz")).ok == {"status": "degraded", "capacity": "none"}
        assert (await front.get("/readyz?need=rooms")).error == (503, "cluster_full")
        await Operator(front).deploy()
        async with LocalHosts(redis_url, spares=1, limit=1):
            await eventually(lambda: capacity_is("available"), "a spare")
            assert (await front.get("/readyz?need=rooms")).ok["status"] == "ready"
            assert (await front.join(game="mine")).status == 200
            await eventually(lambda: capacity_is("full"), "the spare to be taken")
            assert (await front.get("/readyz?need=rooms")).error == (503, "cluster_full")
            for places, capacity in [(3, "starting"), (0, "full")]:
                await front.gateway.store.hosts.publish_places(places)
                assert (await front.get("/readyz")).ok == {"status": "degraded", "capacity": capacity}
                assert (await Operator(front).get("cluster"))["capacity"] == capacity


async def test_a_node_is_drained_and_put_back(operator):
    async def draining():
        return {node["name"]: node["draining"] for node in (await operator.get("cluster"))["nodes"]}

    assert (await operator.ask("PUT", "nodes/local/drain")).status == 200
    assert await draining() == {"local": True}
    assert (await operator.ask("DELETE", "nodes/local/drain")).status == 200
    assert await draining() == {"local": False}
    assert (await operator.ask("PUT", "nodes/other/drain", OPERATOR)).error == (404, "node_not_found")


async def test_a_rooms_log_lines_are_json_with_its_id_and_generation(operator, hosts, caplog):
    caplog.set_level(logging.INFO, "tickroom.room")
    caplog.handler.setFormatter(logs.JsonFormatter())
    async with operator.join(room="pit") as seat:
        await seat.command("say", text='hello\n{"forged": true}')
    await operator.set_aside(hosts, seat.room)
    lines = [each for each in map(json.loads, caplog.text.splitlines()) if each["logger"] == "tickroom.room"]
    assert [(each["level"], each["room"], each["generation"]) for each in lines] == [
        ("info", seat.room, 1),
        ("error", seat.room, 2),
    ]


def test_an_actors_record_keeps_its_fields_and_its_end_on_the_way_to_the_nodes_log(caplog):
    caplog.handler.setFormatter(logs.JsonFormatter())
    record = logging.makeLogRecord({"name": "tickroom.room", "levelname": "INFO", "room": "r", "generation": 3})
    datagram = logs.to_datagram(record, "é" * 5000 + "100% \x1b[2J the cause", 2000)
    assert len(datagram) == 2000
    logs.relay(datagram.decode(errors="replace"))
    line = json.loads(caplog.text)
    assert (line["level"], line["room"], line["generation"]) == ("info", "r", 3)
    assert line["message"].endswith(r"100% \x1b[2J the cause")


async def test_a_sleeping_room_keeps_its_log_in_little_memory(operator, redis_server):
    async with operator.join(room="pit") as seat:
        await seat.command("say", text="kept")
        await operator.until_items(f"rooms/{seat.room}/log")
        await seat.leave()
    await operator.post(f"rooms/{seat.room}/sleep")
    redis = redis_server.client
    await eventually(
        lambda: sum(redis.memory_usage(key) or 0 for key in redis.keys("tr:watch:*")) < 3000, "its streams to shrink"
    )
    assert [each["message"] for each in await operator.until_items(f"rooms/{seat.room}/log")] == ["kept"]
    assert [redis.ttl(key) > 0 for key in redis.keys("tr:watch:*")] == [True, True]
