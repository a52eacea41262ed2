from pathlib import Path

from tickroom import Refuse
from tickroom.testing import LocalRoom

GAME = Path(__file__).parent
SWORD = {"id": "purchase-1", "name": "sword"}


def test_a_hero_hears_what_the_shop_says():
    def shop(order):
        if order["ware"] == "sword":
            raise Refuse("no_funds")
        return {"coins_left": 95}

    town = LocalRoom(GAME)
    town.stub("shop", shop)
    ann = town.join("ann")

    ann.command("buy", ware="sword")
    assert not ann.player.ordering
    ann.command("buy", ware="potion")

    assert ann.events()[-1].data == {"text": "You bought a potion, and have 95 coins left."}


def test_a_delivery_reaches_an_offline_hero_once():
    town = LocalRoom(GAME)

    for _ in range(2):
        town.command("receive", {"item": SWORD}, account="ann", id="purchase-1")

    assert town.join("ann").leave() == {"bag": [SWORD]}


def test_the_bag_goes_through_the_portal_and_comes_back_with_a_gem():
    town, dungeon = LocalRoom(GAME), LocalRoom(GAME, kind="dungeon")
    ann = town.join("ann", character={"bag": [SWORD]})

    ann.send(x=1.0)
    town.step_until(lambda: town.transfers)
    ann = town.carry(town.transfers[0], dungeon)
    ann.send(x=1.0)
    dungeon.step_until(lambda: dungeon.transfers)
    ann = dungeon.carry(dungeon.transfers[0], town)

    assert [item.name for item in ann.player.bag] == ["sword", "gem"]
    dungeon.wait(120)
    assert dungeon.results == [{"gems": {"ann": 1}}]
