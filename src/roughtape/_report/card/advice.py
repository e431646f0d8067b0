"""Advice names the observation's keys. A bot at Alpaca's API knows those things by other names."""

from msgspec.structs import replace

from roughtape._core.findings import Finding

_WORDS = {
    "Check each order against `risk_mandate`": "These limits are the scenario's, and may be under "
    "the broker's (--set risk_mandate.max_leverage=4). Check each order against them",
    "When `portfolio.positions` is null": "When the positions cannot be read",
    "Send every exit `reduce_only`, sized": "Size every exit",
    "send exits `reduce_only`": "size exits from the broker's position",
    "`as_of` lags `sim_time`": "a price's time lags the clock",
    "`portfolio.positions`": "the broker's positions",
    "`session.next_close`": "the clock's `next_close`",
    "`bids` and `asks`": "the latest quote",
    "`corporate_actions`": "the corporate actions",
    "`open_orders`": "the list of orders",
    "`results`": "the broker's answer",
    "`fill_id`": "`execution_id`",
    "`fills`": "your fills",
    "`wire`": "the news",
    "`as_of`": "`t`",
}


def in_alpacas_words(finding: Finding) -> Finding:
    advice = finding.advice
    for ours, theirs in _WORDS.items():
        advice = advice.replace(ours, theirs)
    return replace(finding, advice=advice)
