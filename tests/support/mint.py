"""A game in several versions, for deploys. A coin is never made or lost but by `earn`."""

from functools import cache

from support.games import make_build

FIRST = """
class Controls(Input):
    x: Axis

class Saver(Player["Mint", Controls]):
    purse: int = field(0, character=True)
    walked: float = 0.0

    @command
    def earn(self) -> int:
        self.purse += 1
        self.room.minted += 1
        return self.purse

    @command
    def label(self, text: str) -> None:
        self.room.label = text

class Mint(Room):
    minted: int = 0
    label: str = ""
    luck: int = field(0, visible="server")

    def on_join(self, seat: Seat) -> Saver:
        return Saver()

    def tick(self) -> None:
        self.luck = self.random.randrange(1000)
        for player in self.players:
            player.walked += player.input.x
"""
ADDED = FIRST.replace('    label: str = ""\n', '    label: str = ""\n    motto: str = "new"\n')
UNMIGRATED = (
    FIRST.replace("purse", "cents").replace("cents += 1", "cents += 100").replace("self.cents\n", "self.cents // 100\n")
)
FORWARD = """
def migrate(saved: Saved) -> None:
    if saved.fields.get("label") == "cursed" or saved.fields.get("purse") == 13:
        raise ValueError("unlucky")
    if "purse" in saved.fields:
        saved.fields["cents"] = saved.fields.pop("purse") * 100
"""
BACK = """
def migrate_back(saved: Saved) -> None:
    if "cents" in saved.fields:
        saved.fields["purse"] = saved.fields.pop("cents") // 100
"""
CENTS = UNMIGRATED + FORWARD + BACK
PAY = """
    @backend_command
    def pay(self, amount: int) -> int:
        self.purse += amount
        return self.purse

    @command
    def label"""
KEPT = FIRST.replace("\n    @command\n    def label", PAY)
UNKEPT = KEPT.replace("field(0, character=True)", "0")
RENAMED = FIRST.replace("minted", "struck")


def mint_toml(version=1, **more):
    settings = {"id": "mint", "version": version, "seats": 8, "empty_s": 0, "named_rooms": "anyone"} | more
    return "".join(f"{key} = {value!r}\n" for key, value in settings.items())


@cache
def mint(rules=FIRST, version=1, requirement=None, **more):
    return make_build(rules, mint_toml(version, requirements=[requirement] if requirement else [], **more))
