"""A room can sleep through a rollback, and wake on a later build with the withdrawn one's save."""

import pytest

from support.mint import ADDED, CENTS, FIRST, RENAMED, mint
from tickroom_actors.deploy import deploy as deploying
from tickroom_actors.store import releases
from tickroom_actors.store.builds import PIN
from tickroom_actors.store.collecting import collect

GOLD = CENTS.replace("cents", "gold")


async def sleep_through_a_rollback(studio, withdrawn):
    await studio.deploy(mint())
    await studio.deploy(withdrawn)
    bob = await studio.play("hall", earn=3)
    await studio.put_to_sleep(bob)
    assert (await studio.rollback())["sleeping"] == 1
    return bob


async def test_a_later_build_that_would_lose_a_field_is_refused(studio):
    await sleep_through_a_rollback(studio, mint(ADDED))
    refused = await studio.deploy(mint(RENAMED), live=True)
    assert refused["state"] == "failed"
    assert "Mint.minted: the field is gone" in refused["refusals"][0]["message"]


async def test_a_room_outside_the_rehearsal_keeps_that_field_too(studio, monkeypatch):
    await sleep_through_a_rollback(studio, mint(ADDED))
    monkeypatch.setattr(deploying, "SLEEPING_SAMPLE", 0)
    await studio.deploy(mint(RENAMED), live=True)
    assert (await studio.play("hall")).latest.room.minted == 3


async def test_a_later_build_need_not_have_what_only_the_withdrawn_one_had(studio, monkeypatch):
    await sleep_through_a_rollback(studio, mint(ADDED))
    monkeypatch.setattr(releases, "MAX_EARLIER", 0)
    assert (await studio.deploy(mended := mint(FIRST + "# mended"), live=True))["refused"] == 0
    await studio.store.redis.call("DEL", PIN + mint().id)
    assert await collect(studio.store) == []  # the room's way leads through the first build
    bob = await studio.play("hall")
    assert (bob.game["build"], bob.latest.room.minted) == (mended.id, 3)


@pytest.mark.parametrize("version", [2, 3])
async def test_the_withdrawn_migration_is_undone_before_a_different_one_runs(studio, version):
    def with_a_vault(rules, name):  # a room's own field, which `migrate` renames as it does a purse
        return rules.replace("    label:", f"    {name}: int = 700\n    label:")

    await studio.deploy(mint(with_a_vault(FIRST, "purse")))
    await studio.deploy(mint(with_a_vault(CENTS, "cents").replace("700", "900"), 2))
    await studio.put_to_sleep(await studio.play("hall"))
    await studio.rollback()
    assert (await studio.deploy(mint(with_a_vault(GOLD, "gold"), version), live=True))["refused"] == 0
    assert (await studio.play("hall")).latest.room.gold == 900
