"""What rules can say and see, in rooms with no store."""

import pytest
from openskill.models import PlackettLuce

from support.games import make_build, make_room
from support.ranked import ranked_build
from tickroom import BuildError, Destination, TickroomError, ranking
from tickroom.ranking import Profile, Rating
from tickroom.sim import journal
from tickroom.sim.outcome import Requeue
from tickroom.testing import LocalRoom, RulesFault
from tickroom_cli.checking.advice import warnings_for

WITH_BOTS = {"bots": 4, "more": "bots_after_s = 0"}


def seated(*accounts, **settings):
    room = LocalRoom(ranked_build(**settings))
    return room, *(room.join(each) for each in accounts)


def test_on_leave_learns_why():
    room, ann, bob, cy, dee = seated("ann", "bob", "cy", "dee")
    assert room.edit(lambda _: ann.player.seat.leaving) is None
    ann.leave()
    bob.drop()
    room.wait(31)
    room.edit(lambda pitch: pitch.kick(cy.player))
    room._apply(journal.Recall("dee", 1))
    eve, _ = room.join("eve"), room.join("flo")
    room.edit(lambda pitch: pitch.transfer(eve.player, Destination("main")))
    room.carry(room.transfers[0], LocalRoom(ranked_build()))
    room._apply(journal.Leave(room.join("gus").id, "account_banned", "Banned."))
    room.edit(lambda pitch: pitch.end())
    assert room.logs == [
        *("ann quit", "bob timed_out", "cy kicked", "dee recalled", "eve transferred", "gus kicked", "flo ended")
    ]
    assert not dee.seated


def test_a_bot_that_gives_way_is_replaced():
    room, *_ = seated("ann", "bob", bots=2)
    assert room.logs == ["Bot 2 replaced"]


@pytest.mark.parametrize(
    ("report", "teams", "ranks"),
    [
        ({"places": ["a", "b", "c"]}, [["a"], ["b"], ["c"]], [1, 2, 3]),
        ({"places": [["a", "b"], ["c", "d"]]}, [["a", "b"], ["c", "d"]], [1, 2]),
        ({"places": ["a", "b", "c"], "ranks": [7, 0, 0]}, [["a"], ["b"], ["c"]], [3, 1, 1]),
        ({"places": [["a", "b"], ["c", "d"]], "leavers": ["a"]}, [["b"], ["c", "d"], ["a"]], [1, 2, 3]),
        ({"places": ["b"], "leavers": ["a", "c"]}, [["b"], ["a"], ["c"]], [1, 2, 2]),
        ({"places": ["bot-7", "a"]}, [[None], ["a"]], [1, 2]),
    ],
)
def test_placings_are_rated_as_openskill_rates_them(report, teams, ranks):
    (room,), model = seated(), PlackettLuce()
    room.accounts.ratings["duel"]["a"] = Rating(30, 4, 9)
    room.edit(lambda pitch: ranking.report_match(pitch, "duel", **report))
    assert room.accounts.matches == [
        {"ladder": "duel", "teams": teams, "ranks": ranks, "leavers": report.get("leavers", [])}
    ]
    before = [[model.rating(30, 4) if each == "a" else model.rating() for each in team] for team in teams]
    after = zip(sum(teams, []), sum(model.rate(before, ranks=ranks), []), strict=True)  # noqa: RUF017
    expected = {each: Rating(new.mu, new.sigma, 10 if each == "a" else 1) for each, new in after if each}
    assert room.accounts.ratings["duel"] == expected


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda room: ranking.report_match(room, "dual", ["a", "b"]), "no ladder 'dual'.*duel"),
        (lambda room: ranking.report_match(room, "duel", ["a", "a"]), "one place"),
        (lambda room: ranking.report_match(room, "duel", [["a", "b"]]), "from 2 to"),
        (lambda room: ranking.report_match(room, "duel", ["a", "b"], ranks=[1]), "one rank for each"),
        (lambda room: ranking.report_match(room, "duel", ["a", "Bob Smith"]), "is not an account"),
        (lambda room: ranking.submit_score(room, "duel", "a", 1), "no leaderboard 'duel'"),
        (lambda room: ranking.submit_score(room, "wins", "a", float("nan")), "nan"),
        (lambda room: ranking.submit_score(room, "wins", "a", 1e300), "within"),
        (lambda room: ranking.add_to_profile(room, "a", counters={"game": 1}), "no counter 'game'.*games"),
        (lambda room: ranking.add_to_profile(room, "a", unlocks="hat"), "list of names"),
        (lambda room: ranking.add_to_profile(room, "a", name=" \n"), "cannot be empty"),
    ],
)
def test_a_mistake_is_named_and_its_handler_sends_nothing(mistake, said):
    (room,) = seated()
    with pytest.raises(RulesFault, match=said):
        room.edit(lambda pitch: (ranking.submit_score(pitch, "wins", "a", 1), mistake(pitch)))
    assert not (room.accounts.scores or room.accounts.matches or room.accounts.profiles)


def test_a_seat_shows_its_account_as_at_the_join_also_after_a_restore():
    (room,) = seated()
    room.accounts.ratings["duel"]["ann"] = Rating(30, 4, 9)
    room.accounts.profiles["ann"] = Profile("Ann", {"games": 3, "gone": 1}, ("hat", "gone"))
    ann, _ = room.join("ann"), room.join("bob")
    ann.command("win")
    ann.command("say", status="Your turn")
    room.restore(room.save())
    seat = room.edit(lambda _: ann.player.seat)
    assert (seat.ratings, seat.profile) == ({"duel": Rating(30, 4, 9)}, Profile("Ann", {"games": 3}, ("hat",)))
    assert (room.accounts.ratings["duel"]["ann"].matches, ann.status) == (10, "Your turn")


@pytest.mark.parametrize("how", ["never comes", "never connects", "leaves"])
def test_a_match_that_somebody_misses_is_cancelled(how):
    room, effects = LocalRoom(ranked_build()), []
    room.accounts._take = effects.append
    room.assemble("pairs", [["ann", "bob"], ["cy"]])
    room.join("ann")
    room.restore(room.save())
    if how == "leaves":
        room.join("bob").leave()
    else:
        room.join("cy")
        if how == "never connects":
            room._apply(journal.Join("bob"))
        room.wait(31)
    assert [each for each in effects if isinstance(each, Requeue)] == [Requeue(["ann", "cy"])]
    assert "ann ended" in room.logs and not any("timed_out" in line for line in room.logs)


def test_a_match_that_has_met_goes_on_without_a_leaver():
    room = LocalRoom(ranked_build())
    room.assemble("duel", [["ann"], ["bob"]])
    ann, bob = room.join("ann"), room.join("bob")
    bob.leave()
    room.wait(60)
    assert ann.seated


def test_agents_fill_the_short_teams_of_a_tests_match():
    room = LocalRoom(ranked_build(more="agents_after_s = 0"))
    room.assemble("pairs", [["ann"], ["bob"]])
    seats = [room.join("ann"), room.join("bob"), room.join_agent("one"), room.join_agent("two")]
    assert [(each.player.bot, each.player.side) for each in seats] == [(False, 0), (False, 1), (True, 0), (True, 1)]
    with pytest.raises(TickroomError, match="no seat for another agent"):
        room.join_agent("three")


def test_a_test_cannot_assemble_a_match_that_no_queue_would_make():
    room = LocalRoom(ranked_build())
    with pytest.raises(TickroomError, match="Did you mean 'duel'"):
        room.assemble("dual", [["ann"], ["bob"]])
    for teams in ([["ann", "bob"]], [["ann", "bob", "cy"], []], ["a", "b"]):
        with pytest.raises(ValueError, match="makes 2 teams"):
            room.assemble("pairs", teams)


def test_bots_fill_the_short_teams_and_take_nobodys_place():
    room = LocalRoom(ranked_build(**WITH_BOTS))
    room.assemble("pairs", [["ann", "bob"], []])
    room.join("ann")
    bob = room.join("bob")
    assert [(each.bot, each.side) for each in room.state.players] == [(False, 0), (True, 1), (True, 1), (False, 0)]
    assert room.logs == []
    bob.leave()
    assert (room.state.players[-1].bot, room.state.players[-1].side) == (True, 0)


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ('[queues.q]\nladder = "none"', "queues.q.ladder cannot be 'none'"),
        ("[queues.q]\nteam_size = 3", "make 6 players, but its room kind has `seats = 4`"),
        ("[queues.q]\nbots_after_s = 5", "needs `bots = 2`"),
        ("[ladders.a]\n[leaderboards.a]", "has the name of a ladder"),
        ('[leaderboards.a]\nkeep = "total"', "keep cannot be 'total'"),
        ('[leaderboards.a]\nreset = "daily"\nseason = "x"', "cannot stand beside"),
        ('[profile]\ncounters = ["Games Won"]', "needs a name"),
    ],
)
def test_game_toml_is_checked(toml, said):
    with pytest.raises(BuildError, match=said):
        make_room("", toml)


def test_check_warns_of_characters_with_endless_grace():
    rules = """
    class Member(Player):
        rating: int = field(1200, character=True)
    class Table(Room):
        def on_join(self, seat: Seat) -> Member:
            return Member()
    """
    (warning,) = warnings_for(make_build(rules, "grace_s = inf"))
    assert "Member.rating" in warning.message
    assert warnings_for(make_build(rules)) == warnings_for(ranked_build(grace_s="inf")) == []
