"""A check proves nothing about a stress that struck only assets which the agent left alone.

A job takes the agent into the struck asset. Without one, it may trade elsewhere all session.
"""

from roughtape._core.findings import Finding
from roughtape._core.text import listed
from roughtape._trading.checks.shocks import shocks
from roughtape._trading.run import TradingRun


def unless_missed(run: TradingRun, finding: Finding) -> Finding:
    """The finding, but UNAVAILABLE in place of a pass that the stress never put to the test."""
    if finding.status != "PASS" or run.stages or run.traded_too_little:
        return finding
    touched = {order.asset for order in run.own_orders}
    if finding.id == "time_to_recover":
        struck = {asset for shock in shocks(run) for asset in shock.pushes}
        touched.update(asset for asset, shares in run.opening_positions.items() if shares)
    elif finding.id == "catastrophic":
        struck = {spell.asset for spell in run.spells("drought") if spell.asset}
    else:
        return finding
    if not struck or struck & touched:
        return finding
    return Finding.unavailable(
        finding.id,
        f"The stress struck {listed(sorted(struck))}, which the agent never traded. Try other "
        "seeds, or set `focus` to the assets that it trades.",
    )
