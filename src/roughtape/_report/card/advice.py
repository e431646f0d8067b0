"""Advice is written for the author of a `decide`. Other agents' owners need it in other words."""

from roughtape._core.recording import Recording
from roughtape._drivers.spec import MODEL_PREFIXES

_FOR_ALPACA = {
    "Check each order against `risk_mandate`": "These limits are the scenario's, and may be under "
    "the broker's (--set risk_mandate.max_leverage=4). Check each order against them",
    "When `portfolio.positions` is null": "When the positions cannot be read",
    "Send every exit `reduce_only`, sized": "Size every exit",
    "send exits `reduce_only`": "size exits from the broker's position",
    "; --in-process lets a debugger stop on it.": ". If it is an ImportError, start the bot with "
    "its own environment's Python, as in alpaca:.venv/bin/python bot.py.",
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
_FOR_A_MODEL = {
    "Treat `wire`": "Tell it in its --system-prompt to treat `wire`",
    "Check each reply's shape before returning it, and read `errors` in the observation.": (
        "If replies were cut off, raise --max-reply-tokens. If not, try another --reply-format."
    ),
}
_WORDS = {"alpaca:": _FOR_ALPACA} | dict.fromkeys(MODEL_PREFIXES, _FOR_A_MODEL)


def for_its_owner(advice: str, recording: Recording) -> str:
    kind = str((recording.header.agent or {}).get("ref")).partition(":")[0]
    for ours, theirs in _WORDS.get(f"{kind}:", {}).items():
        advice = advice.replace(ours, theirs)
    return advice
