"""The verdict, as a tab of locust's web UI and at the head of its HTML report."""

from __future__ import annotations

import json
from collections.abc import Callable
from html import escape

from flask import Response, request
from locust.web import WebUI

from tickroom_cli.loadtesting.summary import Summary, findings, headline

_TAB = "verdict"
_ROOT = '<div id="root">'
_STYLE = "max-width: 1152px; margin: 24px auto 0; padding: 0 24px; font: 16px/1.5 system-ui, sans-serif"


def extend_web_ui(web_ui: WebUI, summary: Callable[[], Summary]) -> None:
    columns = [{"key": "subject", "title": "Subject"}, {"key": "finding", "title": "Finding"}]
    web_ui.template_args["extended_tabs"] = [{"key": _TAB, "title": "Verdict"}]
    web_ui.template_args["extended_tables"] = [{"key": _TAB, "structure": columns}]

    assert web_ui.app is not None

    @web_ui.app.after_request
    def add_verdict(response: Response) -> Response:
        if response.status_code == 200 and request.path.endswith("/stats/requests"):
            found = [("verdict", headline(latest := summary())), *findings(latest)]
            rows = [{"subject": subject, "finding": finding} for subject, finding in found]
            response.set_data(json.dumps(response.get_json() | {"extended_stats": [{"key": _TAB, "data": rows}]}))
        elif response.status_code == 200 and request.path.endswith("/stats/report"):
            response.set_data(with_verdict(response.get_data(as_text=True), summary()))
        return response


def with_verdict(report: str, summary: Summary) -> str:
    rows = "".join(
        f'<tr><th style="text-align: left; vertical-align: top; padding-right: 24px; white-space: nowrap">'
        f"{escape(subject)}</th><td>{escape(finding)}</td></tr>"
        for subject, finding in findings(summary)
    )
    heading = f'<h2 style="color: {"#15803d" if summary["ok"] else "#c62828"}">{escape(headline(summary))}</h2>'
    section = f'<section id="{_TAB}" style="{_STYLE}">{heading}<table>{rows}</table></section>'
    before, root, after = report.rpartition(_ROOT)  # the page's script, which comes first, might hold the same text
    return before + section + root + after
