"""A game with no level and no kernel, in which a tick that is run twice comes out differently."""

from tickroom import Player, Room, Seat, command, field


class Clerk(Player["Ledger"]):
    paid: int = field(0, character=True)

    @command
    def pay(self) -> int:
        self.paid += 1
        self.room.total += 1
        return self.room.total


class Ledger(Room):
    total: int = 0
    stamp: float = 0.0

    def on_join(self, seat: Seat) -> Clerk:
        return Clerk()

    def tick(self) -> None:
        self.stamp = self.now
