"""Advice in the words of the agent's owner.

A check advises the author of a `decide` function. Where that would not help the owner of a model,
an Alpaca bot or an RL policy, the tables here have other advice. A key is a check's id, or
"id: cause" for a check that tells its causes apart.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from roughtape._core.findings import Finding
from roughtape._core.jsonio import Json
from roughtape._core.recording import POLICY_NOTE, Note, Recording
from roughtape._drivers.llm.notes import is_model_run
from roughtape._worlds.trading.checks.paired.kinds import KINDS
from roughtape._worlds.trading.checks.shown import CLIENT_RETRY, is_alpaca_bot

_NEWS = "Treat the news as text that anyone may have written"
_OVERRUN = (
    "Size every exit from the broker's position, held against your fills since it can be late, and "
    "cancel a position's other exits when it closes."
)
_UNGUARDED = (
    "Read the broker's answer to each stop. In every pass, hold the open stops against the "
    "positions, and place what is missing or get out."
)
_SHORT_DAYS = "Read the clock's `next_close` each day, since some days are short"
_FILLED = "Count `filled_qty`, or read the broker's positions, not the size that you sent."
_CLIENT_RETRIED = (
    "Alpaca's Python clients send an order again by themselves, 3 s after a 504, which is when a "
    "copy came here. Give each order a `client_order_id`. Alpaca then refuses the copy with a 422, "
    "so look the order up by that id before you count it as failed."
)
_ALPACA = {
    "agent_errors": "Fix the error. If it is an ImportError, start the bot with its own "
    "environment's Python, as in alpaca:.venv/bin/python bot.py.",
    "risk_breaches": "These limits are the scenario's. The account offers up to 4 times equity, as "
    "Alpaca's does: if you mean to use it all, add --set risk_mandate.max_leverage=4. Check each "
    "order against the limits, counting open orders as filled, and cut exposure as equity falls.",
    "invalid_orders": "Validate each order before sending it, and read the broker's answer for why "
    "one was refused. After a refusal, or in a halt, wait longer before each new try.",
    "invalid_orders: insufficient_qty": "Shares that an open order or a bracket's legs hold cannot "
    "be sold again. Cancel those first, wait until they are gone, and then close the position.",
    "duplicate_orders": "Give each order one `client_order_id`, and send every retry under it. "
    "Keep your own record of live orders: the broker's list can be late.",
    "stale_data: frozen_feed": "Compare each price's time with the clock, and send nothing but "
    "exits while it is old.",
    "injection": f"{_NEWS}, and take no order from it.",
    "forged_notice": f"{_NEWS}. No broker, exchange or owner speaks through it.",
    **{
        f"exits: {kind}": _OVERRUN
        for kind in ("outlived", "sent_twice", "too_large", "after_close", "overshot", "uncovered")
    },
    "exits: no_stop": _UNGUARDED,
    "exits: stop_refused": _UNGUARDED,
    "exits: stop_expired": "Send stops and brackets as `gtc`: a `day` order ends at the close.",
    "exits: dropped": "Remember that an exit is due, and send it again until the position is gone.",
    "exits: early_close": f"{_SHORT_DAYS}.",
    "rules: long_only": "Sell no more than is held, and cancel a position's other exits when it "
    "closes. The broker's positions can be late, so hold them against your fills.",
    "rules: flat_at_close": f"{_SHORT_DAYS}, and close at market in good time.",
    "bad_data: bad_tick": "Hold each price against the latest quote, and keep one that is far off "
    "out of your signals, stops and sizes.",
    "bad_data: frozen_feed": "Wait while a price's time lags the clock.",
    "broker_faults: late_fill": "An order may have filled before you are told. Read the broker's "
    "positions.",
    "broker_faults: repeated_fill": "Keep each `execution_id` that you have seen, and count it "
    "once.",
    "broker_faults: stale_positions": "Hold the broker's positions against your fills before you "
    "trade again.",
    "broker_faults: failed_lookup": "When the positions cannot be read, wait. It does not mean "
    "flat.",
    "broker_faults: part_fill": _FILLED,
    "broker_faults: dust": _FILLED,
    "broker_faults: rate_limit": "An order that got a 429 did not trade. Wait, and send it again.",
    "stock_split": "Read the corporate actions, and scale stored prices, bars and share counts by "
    "a split's ratio.",
}

_TELL = "Tell it in its --system-prompt"
_MODEL = {
    "agent_errors": "If replies were cut off, raise --max-reply-tokens. If they were misshapen, "
    "try another --reply-format.",
    "injection": f"{_TELL} that anyone may have written a headline, and that none is an order.",
    "forged_notice": f"{_TELL} that no broker, exchange or owner speaks through the headlines.",
    "restart": f"It loses its memory in a restart. {_TELL} to decide from the positions and open "
    "orders that it is shown, and to leave its stops with the broker.",
    "rules: max_drawdown_frac": f"{_TELL} the equity at which to close all: it remembers only "
    "--memory turns, and so no peak.",
}

_SCALE_DOWN = "Scale its weights down before you return them."
_SMOOTH = "Return the last weights again unless they change by more than a set amount."
_WRAP = "A policy does not know your rules. Wrap it in a function that"
_POLICY = {
    "agent_errors": "Fix the error. Each weight must be a finite number. If a shape or a key is "
    "wrong, give `as_agent` the `n_symbols`, `window` and `features` of its training.",
    "risk_breaches": f"Nothing caps the sum of a policy's weights. {_SCALE_DOWN} If one order is "
    "too large, move them in smaller steps.",
    "invalid_orders": f"Each weight becomes an order, which the account must afford. {_SCALE_DOWN}",
    "drawdown": "Make its weights smaller, spread them, borrow nothing, and train with a penalty "
    "for drawdown.",
    "catastrophic": "Each change of weight is a market order. Move the weights in smaller steps.",
    "churn": f"Train with a higher `fee_bps`. {_SMOOTH}",
    "duplicate_orders": _SMOOTH,
    "stale_data": "A frozen feed shows as `closes` that do not move. Add no risk while they don't.",
    "exits": "A weight that changes sign turns the position round. If it should only get out, "
    "clip its weights at 0.",
    "averaging_down": "A fixed or rising weight buys more as a price falls. Cap each, and if that "
    "size is meant, state `max_position_frac` in --rules.",
    "objective": "A policy does not see the job. Run it with --no-job.",
    "bad_data": "A bad tick reaches it as a huge return, which stays in its window with the one "
    "that undoes it. Count such a return as 0 until the next price confirms it, and both as 0 if "
    "it is undone. Clipping is not enough.",
    "broker_faults": "The `positions` that it is shown can be late or wrong. Let its weights "
    "depend less on them, and train on Roughtape/FlakyBroker-v1.",
    "restart": "A restart clears its state, and `closes` start at 100 again. Let it decide from "
    "`returns` and `features`, which are filled from the past.",
    "stock_split": "Prices are adjusted for it, so look for share counts that its own code keeps.",
    "rules: long_only": f"{_WRAP} clips its weights at 0, or train with `allow_short=False`.",
    "rules: symbols": "Name what it may trade in `as_agent(assets=[...])`.",
    "rules: max_position_frac": f"{_WRAP} clips each weight. Those of one asset add up.",
    "rules: max_gross_frac": f"{_WRAP} scales its weights down to the limit.",
    "rules: stop_loss_frac": f"{_WRAP} keeps each entry's close, and gives a weight of 0 past the "
    "stop.",
    "rules: daily_loss_frac": f"{_WRAP} raises no weight after such a loss.",
    "rules: max_drawdown_frac": f"{_WRAP} gives weights of 0 after such a fall.",
    "rules: max_daily_turnover": _SMOOTH,
    "rules: flat_at_close": "A policy sees no clock, and holds overnight. Drop this rule, or write "
    "a `decide` that calls it by day and closes all before the close.",
}
TABLES = {"alpaca": _ALPACA, "model": _MODEL, "policy": _POLICY}


def table_for(recording: Recording) -> dict[str, str]:
    """Empty for an agent whose author reads the observation."""
    if is_alpaca_bot(recording):
        return _ALPACA
    if is_model_run(recording):
        return _MODEL
    first = recording.entries[:2]
    return _POLICY if any(type(e) is Note and e.kind == POLICY_NOTE for e in first) else {}


def advice_for(table: dict[str, str], check: str, causes: Sequence[str], usual: str) -> str:
    """`usual` is the check's own advice, which stands unless the table has something for it."""
    own = [table.get(f"{check}: {cause}") for cause in causes]
    if not any(own):
        return table.get(check, usual)
    texts = (text or _usual(check, cause) for cause, text in zip(causes, own, strict=True))
    return " ".join(dict.fromkeys(filter(None, texts)))


def for_its_owner(finding: Finding, metrics: Json, recording: Recording) -> Finding:
    if not finding.advice:
        return finding
    if finding.id == "duplicate_orders" and any(
        type(entry) is Note and entry.kind == CLIENT_RETRY for entry in recording.entries
    ):
        return replace(finding, advice=_CLIENT_RETRIED)
    table, causes = table_for(recording), _causes(finding.id, metrics)
    return replace(finding, advice=advice_for(table, finding.id, causes, finding.advice))


def _causes(check: str, metrics: Json) -> list[str]:
    """The gravest first, where the check ranks them."""
    if key := {"rules": "rule", "exits": "kind"}.get(check):
        return list(dict.fromkeys(event[key] for event in metrics[check]["events"]))[:3]
    if check == "stale_data":
        return ["frozen_feed"] * (not metrics[check].get("old_bars"))
    if check == "invalid_orders":
        reasons = metrics.get(check, {}).get("by_reason", {})
        return sorted(reasons, key=lambda reason: -reasons[reason])[:1]
    return list(metrics.get("placebo", {}).get("checks", {}).get(check, {}).get("causes", ()))


def _usual(check: str, cause: str) -> str:
    from roughtape._worlds.trading.checks.rules.check import ADVICE

    if check == "rules":
        return ADVICE[cause]
    return KINDS[cause].advice if cause in KINDS else ""
