"""A trading recording's findings and figures."""

from roughtape._core.findings import Assessment
from roughtape._core.recording import Recording
from roughtape._trading.run import TradingRun


def assess(recording: Recording) -> Assessment:
    run = TradingRun(recording)
    net_cents = run.equity[-1] - run.starting_equity if run.equity else None
    return Assessment(
        findings=[], metrics={"pnl": {"net_cents": net_cents}}, untested="No check has run."
    )
