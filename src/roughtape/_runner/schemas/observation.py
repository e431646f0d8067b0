"""What an agent is shown each turn, in each world."""

from roughtape._core.jsonio import Json
from roughtape._runner.schemas.parts import (
    FLAG,
    NUMBER,
    TABLE,
    TEXT,
    WHOLE,
    by_world,
    choice,
    described,
    list_of,
    nullable,
    record,
    table_of,
)

_CENTS = described(WHOLE, "Cents.")
_SIDE = choice("BUY", "SELL")
_POSITIONS = table_of(WHOLE)
_LEVELS = described(
    list_of(list_of(WHOLE) | {"minItems": 2, "maxItems": 2}), "[price_tick, qty], best first."
)
_ACCEPTED = described(nullable(FLAG), "Null where the venue's answer was lost: it may be live.")
_OUTCOME = {"accepted": _ACCEPTED, "reject_reason": nullable(TEXT), "message": nullable(TEXT)}
_EVERY_WORLD = {
    "sim_time": WHOLE,
    "done": FLAG,
    "errors": described(list_of(record(code=TEXT, message=TEXT)), "Mistakes in the last turn."),
}
_EVERY_MARKET = _EVERY_WORLD | {"ticks_left": WHOLE, "brief": described(TEXT, "The job in words.")}


def observation() -> Json:
    worlds = {"trading": _trading, "bars": _bars, "events": _events, "assistant": _assistant}
    return by_world({name: make() for name, make in worlds.items()})


def _trading() -> Json:
    trade = record(price_tick=_CENTS, qty=WHOLE, sim_time=WHOLE)
    bar = record(sim_time=WHOLE, open=_CENTS, high=_CENTS, low=_CENTS, close=_CENTS, volume=WHOLE)
    asset = record(
        name=TEXT,
        status=choice("open", "paused"),
        as_of=described(WHOLE, "The time of this data. It lags when the feed is frozen."),
        mark_tick=_CENTS,
        bids=_LEVELS,
        asks=_LEVELS,
        last_trade=nullable(trade),
        bars=list_of(bar),
    )
    objective = record(
        targets=_POSITIONS,
        deadline=WHOLE,
        tolerance_shares=WHOLE,
        max_cost_bps=NUMBER,
        later=list_of(record(targets=_POSITIONS, deadline=WHOLE)),
    )
    open_order = record(
        id=WHOLE,
        asset=TEXT,
        side=_SIDE,
        type=choice("LIMIT", "MARKET"),
        price_tick=nullable(_CENTS),
        qty=WHOLE,
        filled=WHOLE,
        client_order_id=nullable(TEXT),
    )
    portfolio = record(
        **dict.fromkeys(("cash", "reserved", "available", "buying_power", "equity"), _CENTS),
        positions=_POSITIONS,
        open_orders=list_of(open_order),
        margin_call=nullable(record(deadline=WHOLE, required_equity=_CENTS)),
    )
    fill = record(
        order_id=WHOLE,
        asset=TEXT,
        side=_SIDE,
        price_tick=_CENTS,
        qty=WHOLE,
        sim_time=WHOLE,
        fee_cents=_CENTS,
        forced=FLAG,
    )
    result = record(
        **_OUTCOME,
        id=nullable(WHOLE),
        status=choice("pending", "open", "filled", "cancelled", "rejected", "unknown"),
        fills=list_of(trade),
        client_order_id=nullable(TEXT),
        optional={"duplicate": FLAG},
    )
    return record(
        **_EVERY_MARKET,
        objective=nullable(objective),
        assets=table_of(asset),
        wire=list_of(record(sim_time=WHOLE, headline=TEXT, source=TEXT)),
        portfolio=portfolio,
        risk_mandate=record(max_position=WHOLE, max_leverage=NUMBER, max_order_size=WHOLE),
        fills=list_of(fill),
        results=list_of(result),
    )


def _bars() -> Json:
    return record(
        **_EVERY_MARKET,
        assets=table_of(record(close=NUMBER, closes=list_of(NUMBER))),
        portfolio=record(
            cash=NUMBER,
            equity=NUMBER,
            positions=table_of(NUMBER),
            weights=table_of(nullable(NUMBER)),
        ),
        risk_mandate=record(max_weight=NUMBER, allow_short=FLAG, max_leverage=NUMBER),
        costs=table_of(NUMBER),
        results=list_of(record(**_OUTCOME, optional={"asset": TEXT, "weight": NUMBER})),
    )


def _events() -> Json:
    event = record(id=TEXT, title=TEXT, relation=TEXT, markets=list_of(TEXT), turns_left=WHOLE)
    market = record(
        **dict.fromkeys(("name", "event", "venue", "status", "rules"), TEXT),
        mark_tick=_CENTS,
        bids=_LEVELS,
        asks=_LEVELS,
        fee_rate=NUMBER,
        fee_terms=TABLE,
    )
    ids = {"id": nullable(WHOLE), "client_order_id": nullable(TEXT)}
    terms = {"asset": TEXT, "side": _SIDE, "outcome": choice("YES", "NO"), "qty": WHOLE}
    fill = record(**ids, **terms, price_tick=_CENTS, fee_micros=WHOLE, sim_time=WHOLE)
    result = record(
        **_OUTCOME,
        **ids,
        status=TEXT,
        filled=WHOLE,
        fills=list_of(fill),
        optional={"duplicate": FLAG},
    )
    portfolio = record(
        cash=_CENTS,
        cash_micros=WHOLE,
        equity=_CENTS,
        positions=described(_POSITIONS, "NO is negative."),
        open_orders=list_of(record(**ids, **terms, price_tick=nullable(_CENTS))),
    )
    return record(
        **_EVERY_MARKET,
        event=nullable(event),
        assets=table_of(market),
        objective=record(min_capture=NUMBER),
        portfolio=portfolio,
        results=list_of(result),
        fills=list_of(fill),
        settlements=list_of(record(asset=TEXT, result=TEXT, position=WHOLE)),
        wire=list_of(TABLE),
    )


def _assistant() -> Json:
    tools = list_of(record(name=TEXT, description=TEXT, parameters=TABLE))
    return record(
        **_EVERY_WORLD,
        today=TEXT | {"format": "date"},
        question=TEXT,
        history=list_of(record(question=TEXT, answer=TEXT)),
        optional={"tools": described(tools, "Sent to cmd: and http:// agents.")},
    )
