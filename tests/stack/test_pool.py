"""The warden's decisions, against a model of a cluster that does as it is told."""

import random
from collections import Counter

import pytest

from tickroom_actors.warden.pool import (
    COLD,
    HUNG_S,
    RESERVE,
    SLOW_START_S,
    START_LIMIT_S,
    SURPLUS_S,
    Member,
    Node,
    Pool,
    Survey,
    is_at_rest,
)

STEP_S = 0.25


def node(name, rooms, cpus=2):
    return Node(name.ljust(16, "0"), name, rooms, cpus)


class Model:
    def __init__(self, *nodes, spares=2, current=("arena",)):
        self.pool = Pool(spares)
        self.nodes, self.current = list(nodes), list(current)
        self.members, self.starting, self.silent = {}, {}, set()
        self.waiting, self.draining, self.broken, self.frozen = [], set(), set(), set()
        self.unfit = {}
        self.now, self.started, self.most_at_once = 100.0, [], 0

    def run(self, seconds):
        for _ in range(int(seconds / STEP_S)):
            self.now += STEP_S
            self._finish_starts()
            self.waiting = [build for build in self.waiting if not self._claim(build)]
            self._obey(self.pool.plan(self._survey(), self.now))
        return self

    def count(self, spare, by="purpose"):
        return Counter(getattr(member, by) for member in self.members.values() if member.spare == spare)

    def _survey(self):
        heard = {name: member for name, member in self.members.items() if name not in self.silent}
        actors = {*self.members, *self.starting}
        return Survey(self.nodes, actors, heard, self.current, self.waiting, self.draining, self.unfit)

    def _finish_starts(self):
        for name, (start, at) in list(self.starting.items()):
            where = next((each for each in self.nodes if each.id == start.node), None)
            if where and where.name not in self.frozen and self.now >= at + 1:
                del self.starting[name]
                if start.purpose not in self.broken:
                    self.members[name] = Member(where.name, start.purpose, spare=True)
                assert sum(member.node == where.name for member in self.members.values()) <= where.rooms

    def _claim(self, build):
        for name, member in sorted(self.members.items(), key=lambda each: each[1].purpose != build):  # as claim.lua
            if member.spare and member.purpose in (build, COLD) and name not in self.silent:
                self.members[name] = Member(member.node, build, spare=False)
                return True
        return False

    def _obey(self, plan):
        for name in plan.retire:
            assert self.members.pop(name).spare
        for name in plan.kill:
            self.members.pop(name, None), self.starting.pop(name, None)
        for name in plan.move:
            assert self._claim(self.members.pop(name).purpose), "A room was moved with nowhere to go."
        self.starting |= {start.name: (start, self.now) for start in plan.start}
        self.started += plan.start
        self.most_at_once = max(self.most_at_once, len(self.starting))


def test_an_idle_cluster_fills_its_pool_one_start_at_a_time_and_then_rests():
    model = Model(node("a", 16), spares=3, current=["arena", "quiz"]).run(300)
    assert model.count(spare=True) == {"arena": 1, "quiz": 1, COLD: 1, RESERVE: 1}
    assert len(model.started) == 4
    assert model.most_at_once == 1


def test_rooms_spread_in_proportion_to_capacity():
    model = Model(node("a", 10), node("b", 30))
    for _ in range(20):
        model.waiting.append("arena")
        model.run(3)
    on_each = model.count(spare=False, by="node")
    assert on_each["a"] + on_each["b"] == 20
    assert 4 <= on_each["a"] <= 6


def test_a_node_that_lacks_a_builds_requirements_gets_only_the_spares_of_other_builds():
    model = Model(node("old", 8), node("late", 64), spares=3, current=["arena", "quiz"])
    model.unfit, model.waiting = {"late": {"arena"}}, ["arena"] * 3
    model.run(30)
    assert {member.purpose for member in model.members.values() if member.node == "late"} == {"quiz"}
    assert model.count(False, "node") == {"old": 3}


def test_a_deploy_replaces_the_spares_of_the_old_build():
    model = Model(node("a", 16)).run(10)
    model.current = ["newer"]
    assert model.run(5).count(spare=True) == {"newer": 1, COLD: 1, RESERVE: 1}


def test_a_waiting_room_takes_the_place_of_another_builds_spare():
    model = Model(node("a", 1)).run(10)
    model.waiting.append("old")
    assert model.run(5).count(spare=False) == {"old": 1}


def test_a_full_cluster_keeps_its_reserve_and_asks_once_for_more():
    model = Model(node("a", 5))
    model.waiting += ["arena"] * 9
    model.run(30)
    assert model.count(spare=False) == {"arena": 4}
    assert model.count(spare=True) == {RESERVE: 1}
    assert [start.node for start, _ in model.starting.values()] == [None]
    model.nodes.append(node("b", 8))
    assert model.run(10).count(spare=False) == {"arena": 9}


def test_a_node_that_forks_starts_more_at_once_for_a_crowd():
    def after_a_burst(forks):
        model = Model(node("a", 80)._replace(forks=forks)).run(10)
        model.waiting += ["arena"] * 60
        return model.run(10).most_at_once, model.count(spare=False)["arena"]

    assert after_a_burst(forks=True) == (8, 60)
    assert after_a_burst(forks=False) == (2, 20)


def test_spares_left_over_from_a_burst_are_kept_for_a_while():
    model = Model(node("a", 16))
    model.waiting += ["arena"] * 8
    model.run(20)
    model.members = {name: member._replace(spare=True) for name, member in model.members.items()}
    assert model.run(SURPLUS_S / 2).count(spare=True).total() == 11
    assert model.run(SURPLUS_S).count(spare=True).total() == 3


def test_rooms_stay_on_a_draining_node_until_they_have_somewhere_to_go():
    model = Model(node("a", 8))
    model.waiting += ["arena"] * 3
    model.run(10).draining.add("a")
    assert model.run(10).count(spare=False, by="node") == {"a": 3}
    model.nodes.append(node("b", 8))
    assert model.run(10).count(spare=False, by="node") == {"b": 3}
    assert "a" not in model.count(spare=True, by="node")


def test_a_silent_actor_is_killed_but_not_for_an_outage():
    model = Model(node("a", 8)).run(10)
    quiet = next(iter(model.members))
    model.silent.add(quiet)
    model.now += 10 * HUNG_S
    model.pool.pardon(model.now)
    assert quiet in model.run(HUNG_S - 1).members
    assert quiet not in model.run(2).members


def test_a_start_on_a_node_that_died_is_made_again_elsewhere():
    model = Model(node("a", 8), node("b", 4)).run(STEP_S)
    del model.nodes[0]
    assert model.run(START_LIMIT_S / 6).count(spare=True, by="node") == {"b": 3}
    assert not model.starting


def test_rooms_do_not_wait_for_starts_on_a_node_that_has_fallen_silent_before_ray_notices():
    model = Model(node("a", 64), node("b", 8), spares=0)
    model.waiting = ["arena"] * 2
    assert model.run(10).count(spare=False, by="node") == {"a": 2}
    model.frozen, model.silent, model.waiting = {"a"}, set(model.members), ["arena"] * 2
    assert model.run(SLOW_START_S / 2).waiting == []


def test_a_node_that_has_fallen_silent_is_still_tried_if_no_other_has_a_place():
    model = Model(node("a", 8)).run(10)
    model.silent, model.waiting = set(model.members), ["arena"]
    assert model.run(SLOW_START_S / 2).waiting == []


def test_a_build_that_kills_its_actor_is_tried_less_and_less_often():
    model = Model(node("a", 8))
    model.broken.add("arena")
    model.run(300)
    assert sum(start.purpose == "arena" for start in model.started) < 20
    assert model.count(spare=True) == {COLD: 1, RESERVE: 1}


@pytest.mark.parametrize("seed", range(25))
def test_after_any_history_every_room_that_fits_is_served_and_the_pool_rests(seed):
    chance = random.Random(seed)
    nodes = [node(name, chance.randint(1, 8), chance.randint(1, 8)) for name in "abc"]
    model = Model(*nodes, spares=chance.randint(0, 5), current=["arena", "quiz"])
    for _ in range(40):
        happening = chance.random()
        if happening < 0.6:
            model.waiting.append(chance.choice(["arena", "quiz", "old"]))
        elif happening < 0.85 and model.members:
            del model.members[chance.choice(list(model.members))]
        else:
            model.draining = set(chance.sample("abc", chance.randint(0, 2)))
        model.run(chance.random() * 3)
    model.draining = set()
    model.run(2 * SURPLUS_S)
    assert not model.waiting or model.count(spare=False).total() >= sum(each.rooms for each in nodes) - 1
    started = len(model.started)
    assert [start for start in model.run(2 * SURPLUS_S).started[started:] if start.node] == []


def weigh(model, node_name, cores):
    model.members |= {
        name: member._replace(cores=cores)
        for name, member in model.members.items()
        if member.node == node_name and not member.spare
    }


def test_new_rooms_go_past_a_busy_node_though_it_has_the_most_places():
    model = Model(node("a", 30))
    model.waiting += ["arena"] * 2
    weigh(model.run(10), "a", 0.7)
    model.nodes.append(node("b", 8))
    model.run(5).waiting += ["arena"] * 4
    assert model.run(10).count(spare=False, by="node") == {"a": 2, "b": 4}
    assert model._survey().places == 4


def test_a_busy_cluster_offers_no_place_keeps_its_spares_for_takeovers_and_asks_for_a_node():
    model = Model(node("a", 30))
    model.waiting += ["arena"] * 2
    weigh(model.run(10), "a", 0.7)
    assert model.run(40)._survey().places == 0
    assert model.count(spare=True) == {"arena": 1, COLD: 1, RESERVE: 1}
    assert [start.node for start, _ in model.starting.values()] == [None]
    weigh(model, "a", 0.5)
    assert model._survey().places == 27


def test_a_cluster_is_at_rest_only_while_it_has_its_spares_and_nothing_else():
    model = Model(node("a", 8))

    def rests():
        survey = model._survey()
        plan = model.pool.plan(survey, model.now)
        model._obey(plan)
        return is_at_rest(survey, plan)

    assert [rests(), rests()] == [False, False]  # its spares are asked for, and then starting
    model.run(10)
    assert rests()
    model.waiting.append("arena")
    assert not rests()
    model.run(10)
    assert model.count(spare=False) == {"arena": 1} and not rests()
