import pytest

from support.games import make_build
from tickroom import TickroomError
from tickroom.bundle.game import load_game
from tickroom.sim import journal
from tickroom.sim.characters import edit_character
from tickroom.sim.seats import read_character
from tickroom.testing import LocalRoom

RULES = """
class Charge(Record):
    item: str

class Receipt(Record):
    cents: int

class Ticket(Record):
    door: str

class Tuning(Tunables):
    price: int = 5

class Hero(Player["Town"]):
    gold: int = field(0, character=True)

    @command
    def buy(self, item: str, fail: bool = False) -> None:
        self.room.call("shop", Charge(item=item), then=self.room.paid)
        assert not fail

    @command
    def go(self) -> None:
        self.room.transfer(self, Destination("town", name="cave"), Ticket(door="north"))

    @backend_command
    def credit(self, amount: int) -> int:
        if amount > 1000:
            raise Refuse("too_much")
        self.gold += 100 // (100 // amount)
        return self.gold

class Town(Room):
    notes: list[str] = field([])

    def on_join(self, seat: Seat) -> Hero:
        self.notes.append(f"{seat.name} {dict(seat.data)} {dict(seat.claims)}")
        if seat.character.get("gold") == 50:
            raise Refuse("too_rich")
        return Hero()

    def on_transfer_failed(self, player: Hero, code: str) -> None:
        self.notes.append(code)

    def paid(self, reply: Reply[Receipt], charge: Charge) -> None:
        self.notes.append(f"{charge.item} {reply.value.cents if reply.value else reply.error}")

    @backend_command
    def proclaim(self, text: str) -> int:
        self.notes.append(text)
        self.report(Ticket(door=text))
        return Tuning.price
"""


@pytest.fixture(scope="module")
def build():
    return make_build(RULES, '[kinds.town]\nclass = "Town"')


def code_of(action, *args, **kwargs):
    with pytest.raises(TickroomError) as caught:
        action(*args, **kwargs)
    return caught.value.code


def test_a_call_leaves_only_with_its_commit_and_is_answered_once_across_a_restore(build):
    room = LocalRoom(build, strict=False)
    ann = room.join("ann")
    assert code_of(ann.command, "buy", item="hat", fail=True) == "rules_failed"
    for item in ("axe", "bow", "cap"):
        ann.command("buy", item=item)
    axe, bow, cap = room.calls
    assert (axe.number, axe.service, axe.request) == (1, "shop", {"item": "axe"})
    room.restore(room.save())
    room.answer(bow, error="timeout")
    room.answer(axe, {"cents": 99, "added_later": True})
    room.calls.append(axe)
    room.answer(axe, {"cents": 99})
    room.answer(cap, {"cents": "free"})
    room.stub("shop", lambda request: {"cents": len(request["item"])})
    ann.command("buy", item="dagger")
    assert room.state.notes[1:] == ["bow timeout", "axe 99", "cap invalid_reply", "dagger 6"]


def test_waiting_calls_are_bounded(build):
    room = LocalRoom(build, strict=False)
    room.edit(lambda town: [town.call("shop", room.rules.Charge(item="")) for _ in range(65)])
    assert ([fault.code for fault in room.faults], room.calls) == (["too_many_calls"], [])


def test_a_command_to_a_room_counts_once_and_no_player_can_send_it(build):
    room = LocalRoom(build)
    assert room.command("proclaim", {"text": "hi"}, id="a") == 5
    room.tune(price=7)
    room.restore(room.save())
    assert room.command("proclaim", {"text": "hi"}, id="a") == 5
    assert room.command("proclaim", {"text": "ho"}, id="b") == 7
    assert code_of(room.command, "proclaim", {"text": "other"}, id="a") == "id_reused"
    assert (room.state.notes, room.results) == (["hi", "ho"], [{"door": "hi"}, {"door": "ho"}])
    assert code_of(room.join("ann").command, "credit", amount=1) == "unknown_command"
    assert code_of(room.tune, price=8, prize=1) == code_of(room.tune, price=0.5) == "invalid_value"
    assert room.command("proclaim", {"text": ""}) == 7


def test_a_command_to_a_character_counts_once_wherever_each_try_finds_it(build):
    room = LocalRoom(build, strict=False)

    def credit(amount, key):
        return room.command("credit", {"amount": amount}, account="ann", id=key)

    assert credit(10, "offline") == credit(10, "offline") == 10
    assert code_of(credit, 5000, "big") == "too_much"
    assert code_of(credit, 0, "crash") == "rules_failed"
    ann = room.join("ann")
    assert (credit(10, "offline"), credit(20, "online"), code_of(credit, 5000, "big")) == (10, 30, "too_much")
    room.restore(room.save())
    assert ann.leave() == {"gold": 30}
    assert (credit(20, "online"), credit(1, "crash")) == (30, 31)


def test_an_operators_edit_is_checked_against_the_fields(build):
    game = load_game(build)
    assert read_character(edit_character(game, None, {"gold": 3}))["fields"] == {"gold": 3}
    assert code_of(edit_character, game, None, {"gold": "3"}) == code_of(edit_character, game, None, {"god": 3})


def test_a_transfer_carries_seat_data_and_character_and_leaves_a_forwarding_address(build):
    here, there = LocalRoom(build), LocalRoom(build)
    ann = here.join("ann", claims={"vip": True}, character={"gold": 7})
    ann.command("go")
    ann.command("go")
    here.restore(here.save())
    (transfer,) = here.transfers
    here.command("credit", {"amount": 1}, account="ann")
    assert here.carry(transfer, there).player.gold == 8
    assert (ann.seated, there.state.notes) == (False, ["ann {'door': 'north'} {'vip': True}"])
    here.restore(here.save())
    assert code_of(here._apply, journal.Attach(ann.id, "ann")) == "transferred"
    assert code_of(here._apply, journal.Attach(ann.id, "eve")) == "seat_gone"


def test_a_player_that_the_other_room_refuses_stays_as_it_was(build):
    here, there = LocalRoom(build), LocalRoom(build)
    ann = here.join("ann")
    body = ann.player
    here.command("credit", {"amount": 50}, account="ann")
    ann.command("go")
    assert here.carry(here.transfers[0], there) is None
    assert (ann.player, here.state.notes[-1], there.state.notes) == (body, "too_rich", [])
