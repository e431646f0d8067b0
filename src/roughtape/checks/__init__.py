"""Write a check of your own: a function from a `Run` to a `Finding`.

Give it to `--check path.py:name`, or to `generate_report(..., checks=[...])`. In the order-book
world the run is an `OrderBookRun`.
"""

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.run_view import Call, Run
from roughtape._worlds.trading.checks.view import Fill, Order, OrderBookRun

__all__ = [
    "Call",
    "Evidence",
    "Fill",
    "Finding",
    "Order",
    "OrderBookRun",
    "Run",
    "Threshold",
]
