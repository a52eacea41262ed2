"""How a run is judged and how a plan is checked, with no locust."""

import importlib.util
import json
import sys

import pytest
from click.testing import CliRunner

from support.loadtests import notices
from support.servers import free_port
from tickroom.errors import TickroomError
from tickroom_cli.loadtesting.accounts import Accounts
from tickroom_cli.loadtesting.measures import Measure
from tickroom_cli.loadtesting.notices import about_unused_queues
from tickroom_cli.loadtesting.plan import Plan
from tickroom_cli.loadtesting.stopwatch import Stopwatch
from tickroom_cli.loadtesting.summary import format_verdict, headline, summarise
from tickroom_cli.loadtesting.tally import Tally
from tickroom_cli.main import main
from tickroom_gateway.settings import Settings

JOINS = {"join": {"count": 9, "p50": 10, "p95": 20, "p99": 30, "max": 40, "failures": 0}}


def judge(errors=(), tallies=None, **plan):
    return summarise(Plan(**plan), JOINS, errors, tallies or [Tally(bytes_down=600, seated_s=2)], [])


def error(code, message, count=1):
    return {"measure": "join", "code": code, "message": message, "count": count}


def loadtest(*arguments, **variables):
    return CliRunner().invoke(main, ["loadtest", "--url", f"http://127.0.0.1:{free_port()}", *arguments], env=variables)


@pytest.mark.parametrize(
    ("most", "ok"),
    [("join.p99=30", True), ("join.p99=29.5", False), ("bytes_down=300,join.max=40", True), ("ack.p99=9999", False)],
)
def test_a_threshold_is_met_only_by_a_figure_that_was_measured(most, ok):
    assert judge(max=most)["ok"] is ok


def test_failures_fail_a_run_unless_they_are_allowed():
    errors = [error("cluster_full", "No place.", 3)]
    assert [judge(errors, max=most)["ok"] for most in ("", "failures=2", "failures=3")] == [False, False, True]


def test_a_run_in_which_nobody_was_seated_fails():
    summary = judge(tallies=[Tally(watched_s=5)])
    assert not summary["ok"] and headline(summary) == "Nobody got a seat in arena."


def test_a_kind_of_user_that_did_nothing_is_named():
    assert "--storm-every" in notices(judge(storm=5))["not_measured"]


@pytest.mark.parametrize(
    ("code", "seated_s", "queues", "advised"),
    [("no", 0, ["duel"], True), ("no", 0, [], False), ("no", 2, ["duel"], False), ("cluster_full", 0, ["duel"], False)],
)
def test_a_queue_is_advised_only_when_the_rules_may_want_one(code, seated_s, queues, advised):
    summary = judge([error(code, "No.")], [Tally(seated_s=seated_s)])
    assert any("--queue duel" in said for _, said in about_unused_queues(summary, queues)) is advised


def test_a_games_words_cannot_steer_the_terminal():
    assert "\x1b" not in format_verdict(summarise(Plan(), {}, [], [], ["\x1b[2J"]))


@pytest.mark.parametrize(
    ("late_s", "late_cpu_s", "cure"), [(0, 0, None), (0.5, 0.5, None), (20, 19, "--workers"), (20, 1, "do not share")]
)
def test_the_generator_is_the_limit_when_it_is_often_late(late_s, late_cpu_s, cure):
    strained, calm = Tally(), Tally()
    strained.watch(100 - late_s, 70, False)  # hard at work, but on time
    strained.watch(late_s, late_cpu_s, True)
    calm.watch(100_000, 1, False)
    said = notices(judge(tallies=[calm, strained])).get("generator_limit")
    assert cure in said if cure else said is None


@pytest.mark.parametrize(("code", "cure"), [("cluster_full", "--rooms"), ("cluster_starting", "--spares")])
def test_a_run_that_fails_for_want_of_rooms_says_so_and_blames_only_a_generator_that_was_busy(code, cure):
    waiting, busy = (Tally(seated_s=2, watched_s=10, late_s=2, late_cpu_s=cpu_s) for cpu_s in (0.1, 2))
    summary = judge([error(code, "No host.")], [waiting])
    assert list(notices(summary)) == [code] and cure in notices(summary)[code]
    assert headline(summary).endswith("failures. The cluster was short of rooms.")
    assert list(notices(judge([error(code, "No host.")], [busy]))) == [code, "generator_limit"]


@pytest.mark.parametrize("whose", ["address", "account"])
def test_too_many_unclaimed_joins_name_their_setting(whose):
    refusal = error("too_many_unclaimed", f"This {whose} has 8 joins whose socket has not been opened.")
    setting = f"TICKROOM_LIMIT_UNCLAIMED_PER_{whose.upper()}"
    assert f"{setting}=1000000" in notices(judge([refusal]))["gateway_limit"]
    limits = Settings.from_environment({"TICKROOM_SECRET": "s" * 32, setting: "1000000"}, redis_url="redis://").limits
    assert getattr(limits, f"unclaimed_per_{whose}") == 1000000


def test_the_settings_that_a_notice_advises_are_ones_that_a_gateway_takes():
    refused = [(what, "address") for what in ("guests", "joins", "rooms", "requests", "sockets")]
    refused += [(what, "account") for what in ("joins", "rooms", "sockets")]
    errors = [error(f"too_many_{what}", f"This {whose} is over its limit.") for what, whose in refused]
    said = notices(judge([*errors, error("gateway_full", "Full."), error("too_many_messages", "Over.")]))
    advised = dict(word.rstrip(".").split("=") for word in said["gateway_limit"].split() if "=" in word)
    limits = Settings.from_environment(advised, redis_url="redis://127.0.0.1").limits
    assert list(vars(limits).values()).count(1_000_000) == 10


def test_a_room_that_stalls_for_good_is_timed_too():
    times = []
    stopwatch = Stopwatch(lambda measure, milliseconds, _: times.append((measure, milliseconds)))
    stopwatch.frame(7, 20, 0, 1, 1000)
    stopwatch.sent(1, 1010)
    stopwatch.frame(7, 20, 0, 1, 1020)
    stopwatch.sent(2, 1040)
    stopwatch.frame(8, 20, 1, 1, 1050)
    stopwatch.sent(3, 8990)
    stopwatch.stop(9000)
    assert times == [(Measure.gap, 50), (Measure.ack, 40), (Measure.gap, 7950), (Measure.ack, 7960)]


def test_no_two_users_share_a_token(tmp_path):
    (tmp_path / "tokens").write_bytes(b"\xef\xbb\xbfa\r\nb\n\nc\na\n")
    first, second = Accounts(tmp_path / "tokens", False), Accounts(tmp_path / "tokens", False)
    first.share(0, 2)
    second.share(1, 2)
    assert [first.take(), first.take(), second.take()] == ["a", "c", "b"]
    with pytest.raises(TickroomError, match="3 different tokens"):
        second.take()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "GAME"),
        ("arena --max ack.p90=5", "p99"),
        ("arena --max ack.p99=nan", "needs a number"),
        ("arena --max ack.p99", "needs a number"),
        ("arena --options [1]", "JSON object"),
        ("arena --players 0", "--players"),
        ("arena --queue ranked --room a", "--room"),
        ("arena --queue ranked --kind a", "--kind"),
        ("arena --queue ranked --spectators 1", "--spectators"),
        ("arena --drops 2", "--drops"),
        ("arena --stay nan", "--stay"),
        ("arena --time 0", "--time"),
        ("arena --url 127.0.0.1:8000", "http://"),
        ("arena --url http://127.0.0.1:port", "http://"),
        ("arena --html /no/such/folder/report.html", "--html"),
    ],
)
def test_misuse_exits_with_2_and_names_the_cause(arguments, cause):
    done = loadtest(*arguments.split())
    assert done.exit_code == 2 and cause in done.stderr.rpartition("Error")[2]


@pytest.mark.parametrize(
    ("arguments", "code"), [("", "gateway_unreachable"), ("--sign", "key_missing"), ("--tokens absent", "invalid_plan")]
)
def test_what_is_missing_is_named_before_any_load(arguments, code):
    done = loadtest("arena", "--json", *arguments.split())
    assert done.exit_code == 1 and json.loads(done.stdout)["error"]["code"] == code
    assert "locust" not in sys.modules


def test_without_the_extra_the_command_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "locust", None)
    assert importlib.util.find_spec("locust") is None
    done = loadtest("arena")
    assert done.exit_code == 1 and "pip install 'tickroom[loadtest]'" in done.stderr
