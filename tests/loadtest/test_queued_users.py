"""Load tests of a game that takes only players from a queue."""

import pytest

from support.loadtests import QUEUES, Run, deploy, notices, queue_only, run
from support.servers import wait_until
from support.stacks import Fleet, http

pytestmark = pytest.mark.long


def waiting(stack, game):
    return sum(each["waiting"] for each in http("GET", f"{stack.url}/v1/games/{game}/queues")[2]["queues"])


def test_players_queue_again_when_their_match_ends_and_the_odd_one_gets_its_turn(stack):
    deploy(stack, "queue-short", QUEUES, queue_only(60))
    options = ["--queue", "ranked", "--players", 3, "--stay", 600, "--rounds", 2, "--options", '{"mode": 2}']
    summary = run(stack.url, "queue-short", *options)
    assert summary["ok"] and summary["errors"] == [] and summary["seconds"] < 100, summary
    measures = summary["measures"]
    assert measures["queue"]["count"] >= measures["join"]["count"] >= 6 and measures["ack"]["count"]
    assert measures["queue"]["max"] > 2000  # the odd one sat out a match of 3 s


def test_a_player_who_is_left_over_is_no_failure_and_a_deploy_meets_the_match(stack):
    deploy(stack, "queue-long", QUEUES, queue_only(100_000))
    options = ["--queue", "ranked", "--players", 3, "--stay", 600, "--deploy-every", 1, "--time", 15]
    summary = run(stack.url, "queue-long", *options, TICKROOM_OPERATOR_TOKEN=stack.operator_token)
    assert summary["ok"] and summary["errors"] == [], summary
    measures = summary["measures"]
    assert (measures["queue"]["count"], measures["join"]["count"]) == (3, 2) and measures["deploy"]["count"]
    assert measures["queue"]["max"] > 12_000 > measures["join"]["max"]


def test_a_lone_player_is_told_why_nothing_was_measured_and_leaves_no_ticket(stack):
    deploy(stack, "queue-lone", QUEUES, queue_only(60))
    with Run(stack.url, "queue-lone", "--queue", "ranked", "--players", 1, "--time", 4) as running:
        wait_until(lambda: waiting(stack, "queue-lone"), "a ticket")
        summary = running.result()
    assert not summary["ok"] and summary["errors"] == [] and "--players" in notices(summary)["not_measured"]
    token = http("POST", f"{stack.url}/v1/guests")[2]["token"]
    ticket = f"{stack.url}/v1/games/queue-lone/tickets/next"
    http("PUT", ticket, {"queue": "ranked"}, token=token)
    assert http("POST", f"{ticket}/wait", token=token)[2]["state"] == "waiting"  # there is nobody to be matched with


def test_a_cancelled_match_is_a_failure_only_of_the_player_who_was_refused(stack):
    deploy(stack, "queue-lopsided", f"reserve_s = 3\n{QUEUES}", queue_only(60))
    options = ["--queue", "lopsided", "--players", 2, "--stay", 600, "--drops", 0, "--time", 15, "--workers", 2]
    summary = run(stack.url, "queue-lopsided", *options)
    assert [(each["measure"], each["code"]) for each in summary["errors"]] == [("join", "bad_team")]
    assert summary["failures"] >= 2 and "match_cancelled" in notices(summary)


def test_a_match_that_finds_the_cluster_full_is_a_failure(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.add_node("node", 1, head=True)
        fleet.add_warden("warden")
        fleet.add_gateway("gateway").until_said("is running")
        deploy(fleet, "queue-full", QUEUES, queue_only(100_000))
        summary = run(fleet.url, "queue-full", "--queue", "ranked", "--players", 4, "--stay", 600, "--time", 36)
    (error,) = summary["errors"]
    assert (error["measure"], error["code"], summary["ok"]) == ("join", "join_timeout", False)
    join, queue = summary["measures"]["join"], summary["measures"]["queue"]
    assert join["count"] == 4 and join["max"] > queue["max"]  # the run's end cut the second match's next wait short


def test_a_missing_or_mistyped_queue_is_named(stack):
    deploy(stack, "queue-unused", QUEUES, queue_only(60))
    assert "--queue ranked" in notices(run(stack.url, "queue-unused", "--players", 1, "--rounds", 1))["not_measured"]
    error = run(stack.url, "queue-unused", "--queue", "rankd")["error"]
    assert error["code"] == "queue_not_found" and "Did you mean 'ranked'?" in error["message"]
