import pytest

from support.games import line_with, make_room
from tickroom import HITBOX, Box, Sphere, Vec3

RULES = """
class Controls(Input):
    x: Axis
    divisor: Annotated[int, Range(-1, 1)]

class Tuning(Tunables):
    speed: float = 1.0

class Crate(Entity):
    collider = Collider(Box(Vec3(1.0, 1.0, 1.0)))

class Drone(Entity):
    pass

class Runner(Player["Yard", Controls]):
    fuel: int = 1000
    target: int = 0
    aim: float = 0.0

    collider = Collider(Sphere(0.25), layer=HITBOX)

    @predicted
    def move(self, ctx: Move) -> None:
        self.pos += Vec3(self.input.x * Tuning.speed * ctx.dt, 0.0, 0.0)
        self.fuel -= 1 // (self.input.divisor + 1)  # divides

    def tick(self, room: "Yard") -> None:
        with room.as_seen_by(self):
            self.target = room.ray(Vec3(self.aim, 5.0, 0.0), Vec3(0.0, -1.0, 0.0), 10.0, exclude=self).entity

class Yard(Room):
    def on_join(self, seat: Seat) -> Runner:
        return Runner()
"""
TOML = """
shapes = [{shape = "box", size = [100, 100, 1], at = [0, 0, -5.5]}]
tunables.speed = 10
"""


@pytest.mark.parametrize("debug", [False, True])
def test_a_move_that_faults_is_undone_and_the_others_move(debug):
    room = make_room(RULES, TOML, strict=False, debug=debug)
    bad, good = room.join("bad"), room.join("good")
    bad.send(x=1, divisor=-1)
    good.send(x=1)
    room.step()
    assert (bad.player.pos.x, bad.player.fuel, good.player.pos.x, good.player.fuel) == (0, 1000, 0.5, 999)
    assert [each[2:] for each in room.faults] == [("Runner.move", "rules.py", line_with(RULES, "# divides"))]


def test_a_failed_handler_puts_back_kernel_fields_and_bodies():
    room = make_room(RULES, TOML, strict=False)
    ann, crate = room.join("ann"), room.edit(lambda yard: yard.spawn(room.rules.Crate(pos=Vec3(5, 0, 0))))

    def meddle(yard):
        ann.player.fuel, crate.pos = 0, Vec3(7, 0, 0)
        yard.despawn(crate)
        yard.spawn(room.rules.Crate(pos=Vec3(3, 0, 0)))
        assert yard.ray(Vec3(1, 0, 0), Vec3(1, 0, 0), 10).distance == pytest.approx(1.5)
        raise KeyError

    room.edit(meddle)
    hit = room.edit(lambda yard: yard.ray(Vec3(1, 0, 0), Vec3(1, 0, 0), 10))
    assert (hit.entity, hit.distance, ann.player.fuel) == (crate.id, pytest.approx(3.5), 1000)
    assert [each.message for each in room.faults] == ["KeyError: "]


def test_handlers_query_and_sweep_any_entity():
    room = make_room(RULES, TOML)
    ann = room.join("ann")
    crate, drone = room.edit(
        lambda yard: [yard.spawn(room.rules.Crate()), yard.spawn(room.rules.Drone(pos=Vec3(4, 0, 0)))]
    )

    def ask(yard):
        assert [hit.entity for hit in yard.overlap_all(Sphere(6), Vec3())] == [0, ann.player.id, crate.id]
        assert yard.overlap(Sphere(1), Vec3(), layers=HITBOX).entity == ann.player.id
        assert not yard.overlap(Sphere(1), Vec3(), exclude=[ann.player, crate.id])
        assert yard.cast(Box(Vec3(2, 2, 2)), Vec3(9, 0, 0), Vec3(0, 0, -8)).fraction == pytest.approx(0.5, abs=1e-3)
        yard.sweep(drone, Vec3(0, 0, -9), radius=0.5, height=2)

    room.edit(ask)
    assert (drone.pos.z, drone.grounded) == (pytest.approx(-4, abs=0.01), True)


def test_a_query_that_cannot_be_paid_for_does_not_run():
    room = make_room(RULES, "budget.handler = 2000\n" + TOML, strict=False)
    room.edit(lambda yard: [yard.ray(Vec3(), Vec3(0, 0, -1), 10) for _ in range(100)])
    assert [each.code for each in room.faults] == ["over_budget"]


@pytest.mark.parametrize(("lag", "judged"), [(0, 0), (3, 3), (4.5, 4.5), (11, 11), (30, 11)])
def test_a_shot_meets_the_target_where_the_shooter_saw_it_within_the_rewind(lag, judged):
    """The shot is a tick after the last frame, so 600 ms reaches 11 ticks behind that frame."""
    room = make_room(RULES, TOML)
    shooter, target = room.join("shooter"), room.join("target")
    target.send(x=1)
    shooter.lag_ticks = lag
    room.step(40)
    drawn_x = target.player.pos.x - 0.5 * judged
    saved = room.save()
    for offset, expected in ((0.2, target.player.id), (-0.2, target.player.id), (0.3, 0), (-0.3, 0)):
        room.restore(saved)
        room.edit(lambda _, aim=drawn_x + offset: setattr(shooter.player, "aim", aim))
        room.step()
        assert shooter.player.target == expected
