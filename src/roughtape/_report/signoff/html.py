"""A sign-off as one page, which holds enough of the evidence to be forwarded alone."""

from collections.abc import Callable

from roughtape._core.figures import Chart
from roughtape._core.recording import Recording
from roughtape._core.version import VERSION
from roughtape._report.html.page import render
from roughtape._report.signoff import words
from roughtape._report.signoff.fixes import problems
from roughtape._report.signoff.hazards import brief, kinds
from roughtape._report.signoff.signoff import Signoff
from roughtape._report.summary.rows import Row
from roughtape._worlds.trading.checks.figures import account_chart
from roughtape._worlds.trading.checks.run import TradingRun


def signoff_html(signoff: Signoff, recording_of: Callable[[Row], Recording]) -> str:
    setup, agent = signoff.setup, signoff.setup.agent or {}
    facts = {
        "Agent": signoff.agent,
        "Agent SHA-256": agent.get("sha256"),
        **dict(signoff.terms),
        **dict(words.usage(signoff)),
        **{f"Check {check.ref}": f"SHA-256 {check.sha256}" for check in setup.user_checks},
        "Salt SHA-256": setup.salt_sha256,
        "Graded by": f"roughtape {VERSION}",
    }
    worst = [hazard.worst for hazard in signoff.hazards if hazard.worst]
    return render(
        "signoff.html",
        title=f"{signoff.title}: sign-off of {signoff.agent}",
        signoff=signoff,
        terms=dict(signoff.terms),
        charts={row.run.scenario: _chart(row, recording_of(row)) for row in worst},
        facts=[(name, value) for name, value in facts.items() if value is not None],
        words=words,
        brief=brief,
        problems=problems,
        kinds=kinds,
    )


def _chart(row: Row, recording: Recording) -> Chart:
    failures = [
        (moment.sim_time, f"{problem.cause}: {moment.text}")
        for problem in problems(row)
        for moment in problem.moments
        if problem.status == "FAIL"
    ]
    return account_chart(TradingRun(recording), f"Equity, seed {row.run.seed}", failures)
