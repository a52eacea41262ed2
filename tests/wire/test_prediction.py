"""The browser client's core against the real simulation, under Node, on a clock that the test turns."""

import itertools
import math
import random

import pytest

from support.games import make_build
from support.wire import Table
from tickroom import Vec3
from tickroom.bundle.game import load_game

RULES = """
from tickroom.math import cos, sin

class Tuning(Tunables):
    speed: float = 5.0

class Controls(Input):
    x: Axis
    y: Axis
    yaw: Angle
    jump: Press
    fire: Press

class Shot(Event):
    victim: int

class Wall(Entity):
    collider = Collider(Box(Vec3(1.0, 8.0, 4.0)), layer=SOLID)

class Runner(Player["Yard", Controls]):
    ammo: int = 1000
    stamina: float = field(1.0, visible="owner")
    collider = Collider(Capsule(0.1, 1.35), layer=HITBOX)

    @predicted
    def move(self, ctx: Move) -> None:
        self.heading = self.input.yaw
        self.stamina += 0.01 - abs(self.input.x) / 30.0
        for step in ctx.substeps(300):
            up = 10.0 if step.first and self.input.jump and self.grounded else self.vel.z - 30.0 * step.dt
            self.vel = Vec3(self.input.x * Tuning.speed, self.input.y * Tuning.speed, up)
            ctx.sweep(self, self.vel * step.dt, radius=0.35, height=1.35)

    def tick(self, room: "Yard") -> None:
        if self.input.fire and self.ammo:
            self.ammo -= 1
            with room.as_seen_by(self):
                aim = Vec3(cos(self.input.yaw), sin(self.input.yaw), 0.0)
                hit = room.ray(self.pos, aim, 99.0, layers=HITBOX, exclude=self)
            room.emit(Shot(victim=hit.entity if hit else 0))

    @command
    def twice(self, at: Vec3) -> list[Vec3]:
        if at.z < 0:
            raise Refuse("too_low", "Look up.")
        return [at, at]

    @command
    def total(self, prices: dict[int, set[int]]) -> int:
        return sum(count * sum(each) for count, each in prices.items())

    @command
    def echo(self, shelves: dict[int, list[str | None]], note: str = "none") -> dict[int, list[str | None]]:
        return {**shelves, -1: [note, str(list(shelves))]}

class Yard(Room):
    def on_join(self, seat: Seat) -> Runner:
        return Runner(pos=Vec3(0.0, 10.0 * len(self.players), 0.7))

    def wall(self) -> None:
        self.spawn(Wall(pos=Vec3(3.0, 0.0, 1.0)))
"""
TOML = 'grace_s = 3600\nshapes = [{shape = "box", size = [400, 400, 2], at = [0, 0, -1]}]\n'
FRAME_MS = 1000 / 60


@pytest.fixture(scope="module")
def yard():
    return make_build(RULES, TOML)


@pytest.fixture
def table(yard):
    table = Table(yard)
    yield table
    assert [error for peer in table.peers for error in getattr(peer.session, "uncaught", ())] == []


def seat_page(table, node, account="ann", delay_ms=150):
    peer = table.join(account, delay_ms=delay_ms, session=node.page(table))
    table.run(delay_ms + 7)
    peer.session.load_engine()
    peer.session.js(
        """page.heard = [];
        for (const name of ["event", "gap", "reset", "game"]) core.on(name, (it) => page.heard.push([name, it]));"""
    )
    table.run(1500)
    return peer, peer.session


def frames(table, page, count):
    drawn = []
    for _ in range(count):
        table.run(FRAME_MS)
        drawn.append(page.draw())
    return drawn


def xs(drawn):
    return [each["me"]["pos"]["x"] for each in drawn]


def steps(values):
    return [b - a for a, b in itertools.pairwise(values)]


def assert_settled(table, peer):
    drawn, body = peer.session.draw()["me"], table.body(peer)
    for name in ("pos", "vel", "heading", "grounded"):
        assert (Vec3(**drawn[name]) if name in ("pos", "vel") else drawn[name]) == getattr(body, name)


def wander(table, page, rng, count):
    for _ in range(count):
        page.send({"x": rng.choice([-1, 0, 0.3, 1]), "y": rng.uniform(-1, 1), "yaw": rng.uniform(-4, 4)})
        page.send({"jump": rng.random() < 0.3})
        frames(table, page, rng.randint(1, 12))


@pytest.mark.parametrize("phase_ms", [0, 11, 29, 44])
def test_a_key_moves_the_body_on_the_next_frame_and_it_never_slides_back(table, node, phase_ms):
    _, page = seat_page(table, node)
    table.run(phase_ms)
    drawn = [page.draw()]
    page.send({"x": 1})
    drawn += frames(table, page, 20)
    page.send({"x": 0})
    drawn += frames(table, page, 40)
    moves = steps(xs(drawn))
    assert moves[0] > 0.07
    assert all(move == pytest.approx(5 / 60, rel=0.1) for move in moves[10:20])
    assert min(moves) >= -1e-3
    assert max(moves[24:]) < 1e-3


def test_a_jump_is_drawn_along_its_substeps(table, node):
    _, page = seat_page(table, node)
    page.send({"jump": True})
    rises = steps([each["me"]["pos"]["z"] for each in frames(table, page, 36)])
    # Drawn straight from tick to tick, speed would change on one frame in three, and by three times as much.
    assert all(change == pytest.approx(-30 / 60**2, abs=0.003) for change in steps(rises[16:]))


def test_free_movement_on_a_steady_line_needs_no_correction(table, node):
    peer, page = seat_page(table, node)
    before = page.stats["corrections"]
    wander(table, page, random.Random(0), 80)
    page.send({"x": 0, "y": 0})
    table.run(1500)
    assert page.stats["corrections"] == before
    assert page.stats["pingMs"] == pytest.approx(300)
    assert table.hub._intakes[peer.seat].inputs.slack_ms < 50
    assert table.body(peer).pos.distance(Vec3()) > 2
    assert_settled(table, peer)


def test_a_busy_page_causes_no_correction(table, node):
    rng, (peer, page) = random.Random(0), seat_page(table, node)
    before = page.stats["corrections"]
    page.js(SHOT_PREDICTOR)
    for _ in range(40):
        page.send({"x": rng.choice([-1, 1]), "y": rng.uniform(-1, 1), "jump": True, "fire": True})
        peer.frozen = True
        table.run(rng.uniform(20, 450))
        peer.frozen = False
        frames(table, page, rng.randint(6, 12))
    table.run(1000)
    assert page.stats["corrections"] == before
    assert sorted(entry[0] for entry in page.js("return page.log")) == ["confirmed"] * 40 + ["shown"] * 40


def test_a_wall_that_is_an_entity_is_predicted_too(table, node):
    table.edit(lambda room: room.wall())
    _, page = seat_page(table, node)
    before = page.stats["corrections"]
    page.send({"x": 1})
    assert 1 < max(xs(frames(table, page, 90))) < 2.5
    assert page.stats["corrections"] == before


@pytest.mark.parametrize("seed", range(3))
def test_after_stalls_and_a_failover_the_body_settles_on_the_servers_bits(table, node, seed):
    rng, (peer, page) = random.Random(seed), seat_page(table, node)
    for round_ in range(6):
        rng.choice([peer.up, peer.down]).stalled_until_ms = table.now_ms + rng.uniform(200, 1300)
        wander(table, page, rng, 8)
        if round_ == 3:
            table.fail_over()
    page.send({"x": 0, "y": 0})
    table.run(4000)
    assert page.stats["corrections"] > 0
    assert_settled(table, peer)
    before = page.stats["corrections"]
    wander(table, page, rng, 15)
    assert page.stats["corrections"] == before


@pytest.mark.parametrize(("metres", "fades"), [(1.0, True), (30.0, False)])
def test_a_correction_fades_and_a_teleport_does_not(table, node, metres, fades):
    peer, page = seat_page(table, node)
    _, other = seat_page(table, node, "bob")
    body = table.body(peer)
    table.edit(lambda room: setattr(body, "pos", body.pos + Vec3(metres, 0.0, 0.0)))
    own, seen = [], []
    for _ in range(50):
        own += xs(frames(table, page, 1))
        seen.append(other.draw()["entities"][0]["pos"]["x"])
    assert own[-1] == seen[-1] == metres
    on_the_way = [x for x in own if 0 < x < 0.9 * metres]
    assert len(on_the_way) in (range(4, 8) if fades else [0])
    assert any(0 < x < metres for x in seen) == fades


def test_the_others_move_smoothly_on_a_line_that_jitters(table, node):
    rng, (peer, page) = random.Random(0), seat_page(table, node, delay_ms=40)
    table.join("bob").session.send({"x": 1.0})
    seen = []
    for _ in range(400):
        peer.down.delay_ms = 40 + rng.uniform(0, 45)
        seen.append(frames(table, page, 1)[0]["entities"][-1]["pos"]["x"])
    assert all(move == pytest.approx(5 / 60, rel=0.15) for move in steps(seen[150:]))


def test_a_shot_aimed_at_what_was_drawn_hits_even_after_stalls(table, node):
    rng, (peer, page) = random.Random(0), seat_page(table, node)
    bob = table.join("bob")
    for shot in range(16):
        bob.session.send({"x": 1.0 if shot % 4 < 2 else -1.0})
        peer.up.stalled_until_ms = peer.down.stalled_until_ms = table.now_ms + 300 * (shot > 5)
        me, target = (each["pos"] for each in frames(table, page, rng.randint(45, 55))[-1]["entities"])
        table.run(rng.uniform(0, FRAME_MS))
        page.send({"yaw": math.atan2(target["y"] - me["y"], target["x"] - me["x"]), "fire": True})
        page.send({"yaw": 0})
        frames(table, page, 20)
    table.run(500)
    victims = page.js("return page.heard.map(([, event]) => event.data.victim)")
    assert victims == [table.body(bob).id] * 16


@pytest.mark.parametrize("lost_ms", [200, 700])
def test_when_the_room_loses_time_inputs_soon_stop_queueing(table, node, lost_ms):
    peer, page = seat_page(table, node)
    table.run(5000)
    table.lose_time(lost_ms)
    table.run(4 * lost_ms + 1000)  # for word to come back, and then to drain the queue at two thirds speed
    assert table.hub._intakes[peer.seat].inputs.slack_ms < 120
    assert page.stats["corrections"] == 0


SHOT_PREDICTOR = """
page.log = [];
core.predict({
    event: "Shot",
    predict: ({ input, seq }) => (input.fire ? (page.log.push(["shown", seq]), seq) : undefined),
    confirm: (seq, event) => page.log.push(["confirmed", seq, event.cause]),
    withdraw: (seq) => page.log.push(["withdrawn", seq]),
});
"""


def test_a_provisional_effect_shows_at_once_and_is_confirmed_or_withdrawn(table, node):
    peer, page = seat_page(table, node)
    table.edit(lambda room: setattr(table.body(peer), "ammo", 1))
    page.js(SHOT_PREDICTOR)
    for shots in (1, 2):
        page.send({"fire": True})
        assert len(page.js("return page.log")) == shots
        table.run(100)
    (_, first), (_, second) = page.js("return page.log")
    table.run(600)
    assert page.js("return page.log")[2:] == [["confirmed", first, first], ["withdrawn", second]]
    assert page.js("return page.heard.map(([, event]) => event.predicted)") == [True]


def test_an_effect_whose_event_was_committed_and_never_sent_is_still_confirmed(table, node):
    peer, page = seat_page(table, node, delay_ms=0)
    page.js(SHOT_PREDICTOR + "core.send({ fire: true })")
    peer.down.delay_ms = 150
    table.run(140)
    table.fail_over()
    table.connect(peer)
    table.run(1000)
    assert [entry[0] for entry in page.js("return page.log")] == ["shown", "confirmed"]


def test_callbacks_read_a_frozen_world_and_cannot_turn_the_clock(table, node):
    _, page = seat_page(table, node)
    page.js(
        """page.depth = page.deepest = page.calls = 0;
        page.faults = [];
        const isFrozen = (value) => typeof value !== "object" || !value
            || (Object.isFrozen(value) && Object.values(value).every(isFrozen));
        function meddle(given) {
            page.calls++;
            page.deepest = Math.max(page.deepest, ++page.depth);
            const [seq, drawn] = [core.session.inputSeq, core.draw()];
            core.send({ x: 1, fire: true });
            core.advance();
            if (core.draw() !== drawn || (given && given !== drawn)) page.faults.push("the world moved");
            if (core.session.inputSeq !== seq) page.faults.push("an input was sent");
            if (!isFrozen(drawn) || !isFrozen(core.snapshot)) page.faults.push("it can be changed");
            page.depth--;
        }
        core.predict({ event: "Shot", predict: ({ snapshot }) => meddle(snapshot) });
        core.on("event", () => meddle());
        core.on("snapshot", () => { throw new Error("a listener's own bug"); });"""
    )
    for _ in range(10):
        table.peers[0].frozen = True  # so that inputs are due while callbacks run
        table.run(120)
        table.peers[0].frozen = False
        frames(table, page, 2)
    assert page.js("return [page.deepest, page.faults, page.calls > 30]") == [1, [], True]
    assert table.body(table.peers[0]).ammo < 995
    assert {error.split("\n")[0] for error in page.uncaught} == {"Error: a listener's own bug"}
    page.uncaught.clear()


@pytest.mark.parametrize("frame_ms", [1020, 1200, 1800])
@pytest.mark.parametrize("keys_come_first", [False, True])
def test_a_page_whose_every_frame_takes_over_a_second_still_plays(table, node, frame_ms, keys_come_first):
    peer, page = seat_page(table, node, delay_ms=20)
    for frame in range(8):
        peer.frozen = True
        table.run(frame_ms)
        peer.frozen, sent = False, peer.up.bytes
        if not keys_come_first:
            table.deliver()
        page.send({"x": 1, "fire": frame < 6})
        table.deliver()
        page.draw()
        assert peer.up.bytes - sent < 60 or frame_ms < 1100  # up to a second of inputs is caught up
    assert table.body(peer).pos.x > 15
    assert table.body(peer).ammo == 1000 - 6
    page.send({"x": 0})
    frames(table, page, 120)
    assert_settled(table, peer)


def test_a_page_that_reads_too_slowly_does_no_more_work_the_further_it_falls_behind(table, node):
    peer, page = seat_page(table, node)
    page.js(
        """const { engine } = page, move = engine.move.bind(engine);
        engine.move = (...all) => (page.moves++, move(...all));"""
    )
    page.send({"x": 1})
    receive, backlog, moves = page.receive, [], []
    page.receive = lambda payload, now_ms: backlog.append(payload) or []
    for _ in range(25):
        table.run(300)
        page.js("page.moves = 0")
        receive(backlog.pop(0), table.now_ms)
        moves.append(page.js("return page.moves"))
    assert page.stats["pendingInputs"] > 100
    assert 30 < max(moves) < 60
    page.receive = receive
    for payload in backlog:
        receive(payload, table.now_ms)
    page.send({"x": 0})
    table.run(3000)
    assert page.stats["predicting"]
    assert_settled(table, peer)


def test_a_tab_frozen_for_minutes_resyncs_with_no_burst_of_old_input(table, node):
    peer, page = seat_page(table, node)
    page.send({"x": 1})
    table.run(500)
    page.send({"fire": True, "jump": True})
    peer.frozen = True
    table.run(3 * 60_000)
    where, sent = table.body(peer).pos, peer.up.bytes
    assert where.x < 6
    peer.frozen = False
    page.send({"x": 0})
    table.deliver()
    assert peer.up.bytes - sent < 60
    table.run(1500)
    assert (table.body(peer).pos, table.body(peer).ammo) == (where, 1000)
    assert table.sim.tick - page.draw()["tick"] < 6
    assert_settled(table, peer)
    page.send({"x": 1})
    table.run(1000)
    assert table.body(peer).pos.x > where.x + 3


def test_a_new_build_is_taken_up_on_the_same_handle(table, node):
    _, page = seat_page(table, node)
    faster = make_build(RULES.replace("self.input.x * Tuning.speed", "self.input.x * Tuning.speed * 2.0"), TOML)
    table.fail_over(game=load_game(faster))
    table.run(200)
    assert page.js("return page.heard.map(([name, game]) => [name, game.build])") == [["game", faster.id]]
    assert not page.stats["predicting"]
    page.load_engine()
    table.run(1000)
    before = page.stats["corrections"]
    page.send({"x": 1})
    assert steps(xs(frames(table, page, 60)))[-1] == pytest.approx(10 / 60, rel=0.1)
    assert page.stats["corrections"] == before


def test_commands_resolve_once_and_a_rewind_is_announced(table, node):
    peer, page = seat_page(table, node)
    save = table.sim.save()
    call = """page.ends ??= [];
        core.session.command("twice", { at: { x: 1, y: 2, z: arg ?? NaN } })
            .then((reply) => page.ends.push(reply), (error) => page.ends.push(error.code));"""
    for z in (None, 3, -1):
        page.js(call, z)
    table.run(220)
    table.connect(peer)
    table.run(1000)
    page.js(call, 4)
    table.fail_over(save)
    table.run(1000)
    at = {"x": 1, "y": 2, "z": 3}
    assert page.js("return page.ends") == ["invalid_arguments", [at, at], "too_low", "room_reset"]
    assert page.js("return page.heard") == [["reset", None]]
    assert table.sim.tick - 6 < page.draw()["tick"] < table.sim.tick


def test_a_map_and_a_set_are_sent_as_a_dict_and_a_set(table, node):
    _, page = seat_page(table, node)
    prices = "new Map([[2, new Set([3, 4])], [10, [5]]])"
    page.js(f'core.session.command("total", {{ prices: {prices} }}).then((reply) => (page.total = reply));')
    table.run(1000)
    assert page.js("return page.total") == 2 * (3 + 4) + 10 * 5


def test_a_dict_of_integer_keys_is_sent_in_its_order(table, node):
    _, page = seat_page(table, node)
    page.js(
        """const echo = (shelves) => core.session.command("echo", { shelves, note: undefined });
        echo(new Map([[10, ['"', undefined]], [2, []], [7, undefined]])).then(echo).then((it) => (page.echo = it));"""
    )
    table.run(2000)
    assert page.js("return page.echo") == {"10": ['"', None], "2": [], "-1": ["none", "[10, 2, -1]"]}


def test_in_a_turn_based_room_only_changes_are_sent(turns, node):
    table = Table(turns)
    peer = table.join("ann", session=node.page(table))
    table.run(100)
    for values in ({"fire": True}, {"fire": True}, {"run": True}, {"run": False}):
        peer.session.send(values)
        table.run(60)
    table.run(10_000)
    assert [each.packed[2:] for each in table.inputs_of(peer)] == [(0, 1), (0, 1), (1, 0), (0, 0)]
    assert peer.session.draw()["me"]["shots"] == 2


def test_a_guess_drawn_for_one_tick_is_not_taken_for_another(node):
    """A page whose clock is behind draws a tick that the server has already stood in for."""
    table = Table(make_build(RULES.replace("+= 0.01 - abs(self.input.x) / 30.0", "= float(ctx.tick)"), TOML))
    _, page = seat_page(table, node)
    stamina_by_drawn_input = page.js(
        """const [{ snapshot }, codec] = [core, new client.InputCodec(core.game.schema.input)];
        return [null, 99, 100, 101].map((drawn) => {
            const start = { tickHz: 20, hold: null };
            const prediction = new client.Prediction(page.engine, codec, snapshot, snapshot.me, 100, start);
            if (drawn) prediction.me({ seq: drawn, packed: codec.rest, fraction: 0.5 });
            for (const seq of [100, 101]) prediction.apply({ seq, packed: codec.rest });
            return prediction.me(null).stamina - snapshot.tick;
        });"""
    )
    assert stamina_by_drawn_input == [1, 1, 1, 1]
