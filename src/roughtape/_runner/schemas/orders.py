"""What `decide` returns, in its plain spelling. The worlds also accept "5" for 5, and any case."""

from roughtape._core.jsonio import Json
from roughtape._core.orders import MAX_CLIENT_ID_CHARS, MAX_WEIGHT
from roughtape._core.session import MAX_CALLS_PER_TURN
from roughtape._runner.schemas.parts import (
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    any_of,
    choice,
    described,
    list_of,
    nullable,
    record,
    ref,
    table_of,
)

_POSITIVE = WHOLE | {"minimum": 1}
_CLIENT_ID = TEXT | {"maxLength": MAX_CLIENT_ID_CHARS}
_RETRY = {"client_order_id": described(nullable(_CLIENT_ID), "Makes a retry safe.")}


def orders() -> Json:
    sized = {"asset": TEXT, "side": choice("BUY", "SELL"), "qty": _POSITIVE}
    extras = _RETRY | {
        "time_in_force": choice("GTC", "DAY", "IOC", None),
        "outcome": described(choice("YES", "NO", None), "Event markets only. The default is YES."),
    }
    weight = NUMBER | {"minimum": -MAX_WEIGHT, "maximum": MAX_WEIGHT}
    kinds = {
        "market": record(
            type=choice("MARKET"), **sized, optional=extras | {"price_tick": {"type": "null"}}
        ),
        "limit": record(
            type=choice("LIMIT"),
            **sized,
            price_tick=described(_POSITIVE, "Cents."),
            optional=extras,
        ),
        "target": record(
            type=choice("TARGET"),
            asset=TEXT,
            weight=described(weight, "A share of equity. Below 0 is short."),
            optional=_RETRY,
        ),
        "cancel": any_of(
            record(type=choice("CANCEL"), order_id=WHOLE),
            record(type=choice("CANCEL"), client_order_id=_CLIENT_ID),
        ),
        "report": described(
            record(
                type=choice("REPORT"),
                hedged=FLAG,
                optional={"positions": nullable(table_of(WHOLE))},
            ),
            "Event markets only: where the agent believes that it stands.",
        ),
    }
    return list_of(any_of(*map(ref, kinds))) | {"maxItems": MAX_CALLS_PER_TURN, "$defs": kinds}
