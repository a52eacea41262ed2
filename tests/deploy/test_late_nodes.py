"""A node that joins after a deploy may lack what the deploy checked for."""

from support.mint import mint
from support.waiting import until
from tickroom_actors.host.roomless import RoomlessRules


async def test_a_node_that_lacks_a_requirement_gets_no_room_and_does_it_no_harm(studio, monkeypatch, caplog):
    build, hosts = mint(requirement="msgpack"), studio.hosts
    assert (await studio.deploy(build))["state"] == "done"
    ann = await studio.play("vault", earn=2)

    async def lacking(rules, requirements):
        is_late = any(host.settings.node == "late" and host._rules is rules for host in hosts.running)
        return ["msgpack (not installed)"] if is_late else []

    monkeypatch.setattr(RoomlessRules, "lacking", lacking)
    hosts.spares = 0
    for spare in [host for host in hosts.running if not host.rooms]:
        spare.stop()
    await until(lambda: len(hosts.running) == 1, "the spares to go")
    late = [hosts.start(node="late"), hosts.start(node="late", warm=build.id)]
    await until(lambda: late[1] not in hosts.running, "the warm one to leave unasked")
    await hosts.kill(ann.room)
    await until(lambda: not hosts.running, "the cold one to refuse the room")

    record = await studio.store.rooms.get(ann.room)
    assert (record.generation, record.owner.node, record.not_before_ms) == (1, "local", 0)
    assert await studio.store.nodes.unfit() == {"late": {build.id}}
    assert "Node late lacks msgpack" in caplog.text
    hosts.spares = 1
    assert await ann.command("earn") == 3 and ann.reconnects == 0
