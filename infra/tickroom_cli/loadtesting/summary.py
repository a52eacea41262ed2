"""A run's verdict as plain data, and in the words that the terminal, the web UI and the report all show."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tickroom_cli.loadtesting import notices
from tickroom_cli.loadtesting.measures import STATISTICS, Measure, parse_thresholds
from tickroom_cli.loadtesting.plan import Plan
from tickroom_cli.loadtesting.tally import Tally
from tickroom_cli.output import format_table, printable

Summary = dict[str, Any]


def summarise(
    plan: Plan,
    measures: Mapping[str, Mapping[str, Any]],
    errors: Sequence[Mapping[str, Any]],
    tallies: Sequence[Tally],
    faults: Sequence[str],
) -> Summary:
    """`faults` are reasons why the run itself is not what was planned. Any of them fails it."""
    seated_s = sum(each.seated_s for each in tallies)
    summary: Summary = {
        "game": plan.game,
        "seconds": round(max((each.watched_s for each in tallies), default=0), 1),
        "measures": measures,
        "bytes_down": round(sum(each.bytes_down for each in tallies) / seated_s) if seated_s else None,
        "bytes_up": round(sum(each.bytes_up for each in tallies) / seated_s) if seated_s else None,
        "failures": sum(each["count"] for each in errors),
        "errors": errors,
        "generators": [{"cpu": round(each.cpu_share, 3), "late": round(each.late_share, 3)} for each in tallies],
    }
    thresholds = [each.judge(summary) for each in parse_thresholds(plan.max)]
    shortages = notices.about_rooms(errors)
    said = [
        *(("run_failed", fault) for fault in faults),
        *shortages,
        *notices.about_generators(tallies, plan.lag_limit, lacked_rooms=bool(shortages)),
        *notices.about_errors(errors),
        *notices.about_matches(tallies),
        *(() if faults else notices.about_idle_users(plan, measures)),
    ]
    return {
        "ok": bool(seated_s) and not faults and all(each["ok"] for each in thresholds),
        **summary,
        "thresholds": thresholds,
        "notices": [{"code": code, "message": message} for code, message in said],
    }


def headline(summary: Summary) -> str:
    if summary["ok"]:
        return f"{summary['game']} met its thresholds."
    if any(each["code"] == "run_failed" for each in summary["notices"]):
        return f"The load test of {summary['game']} did not run as planned."
    cause = " The cluster was short of rooms." if notices.about_rooms(summary["errors"]) else ""
    if summary["bytes_down"] is None:
        return f"Nobody got a seat in {summary['game']}.{cause}"
    missed = ", ".join(each["figure"] for each in summary["thresholds"] if not each["ok"])
    return f"{summary['game']} missed its thresholds: {missed}.{cause}"


def findings(summary: Summary) -> list[tuple[str, str]]:
    """Each is a subject, and what there is to say of it."""
    cpu = ", ".join(f"{each['cpu']:.0%}" for each in summary["generators"]) or "-"
    return [
        ("bytes", f"{_number(summary['bytes_down'])} down and {_number(summary['bytes_up'])} up, per seat a second"),
        ("generator", f"{cpu} of a core, over {summary['seconds']:g} s"),
        *((each["figure"], _judged(each)) for each in summary["thresholds"]),
        *(("notice", each["message"]) for each in summary["notices"]),
    ]


def _judged(threshold: Mapping[str, Any]) -> str:
    value = "not measured" if threshold["value"] is None else _number(threshold["value"])
    return f"{'met' if threshold['ok'] else 'MISSED'}: {value}, against at most {_number(threshold['max'])}"


def format_times(summary: Summary) -> str:
    rows = [
        [Measure[key].value, key, *(_number(figures[each]) for each in ("count", *STATISTICS))]
        for key, figures in summary["measures"].items()
    ]
    tables = [format_table(("milliseconds", "key", "count", *STATISTICS), rows)]
    if errors := [
        [_number(each["count"]), each["measure"], each["code"], each["message"]] for each in summary["errors"]
    ]:
        tables.append(format_table(("failures", "in", "code", "message"), errors))
    return "\n\n".join(tables)


def format_verdict(summary: Summary) -> str:
    width = max(len(subject) for subject, _ in findings(summary))
    lines = [f"{subject:{width}}  {finding}" for subject, finding in findings(summary)]
    return printable("\n".join([*lines, "", headline(summary)]))


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,}"
