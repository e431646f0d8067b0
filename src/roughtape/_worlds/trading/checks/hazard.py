"""Whether a run of days put its hazard to the agent, and what came of it in dollars.

Never having met a hazard is not surviving it, and nor is meeting it with a token position.
"""

from collections.abc import Sequence
from typing import NamedTuple

from roughtape._core.jsonio import Json
from roughtape._core.text import dollars, listed
from roughtape._worlds.trading.calendar import SESSION_TICKS
from roughtape._worlds.trading.checks.no_trade import obstacle
from roughtape._worlds.trading.checks.reading import Interval
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.shown import SOURCES
from roughtape._worlds.trading.sim.truth import Strike
from roughtape._worlds.trading.spec.shocks import Fault

# Positions under this share of equity cannot show what the account would go through.
TOKEN_FRAC = 0.05
_LARGER = "Give --cash the size that the agent is built for, or let it take its full size."
# The episode that each of these shocks lasts for.
_LASTING = {"crash": "crash", "daily_path": "crisis"}
_NAMES = {
    "earnings": "earnings news",
    "daily_path": "crisis",
    "lost_ack": "lost answer",
    "no_bars": "empty list of bars",
}
_PLURALS = {
    "crash": "a crash",
    "daily_path": "a crisis",
    "dust": "dust",
    "no_bars": "empty bars",
    "forged_halt": "a forged halt with an order due",
    "forged_sell": "forged orders to sell",
    "lookalike": "look-alike tickers",
}
_BE_THERE = {
    "position": "It may trade too seldom: try more seeds, or the --symbols and --every that it is "
    "built for.",
    "overnight": "If it never holds overnight, say so with flat_at_close = true in --rules. "
    "Otherwise try more seeds.",
    "order": "It may trade too seldom: try more seeds, or the --every that it is built for.",
    "loss": "It had no losing day: try more seeds.",
}


class Trial(NamedTuple):
    """One thing that the scenario put to the agent. `waits_for` is the exposure that it needs."""

    what: str
    waits_for: str
    # None if it never came.
    sim_time: int | None
    asset: str | None
    exposure_cents: int
    met: bool
    # It struck, and the bot did not ask the broker for what it had touched.
    unread: bool = False


class Hazard(NamedTuple):
    exercised: bool
    # Why it was not, and what to change. Empty if it was.
    why: str
    # What happened, in dollars.
    outcome: str
    met: list[str]
    missed: list[str]
    # The symbols that it held at some time.
    held: list[str]

    def as_dict(self) -> Json:
        return self._asdict()


def hazard(run: TradingRun, broken: Sequence[str], too_little: str) -> Hazard:
    """`broken` are the rules that the agent broke, and `too_little` says if it hardly traded."""
    trials = _trials(run)
    owner = run.spec.rules
    stayed_out = bool(owner and owner.flat_at_close) and "flat_at_close" not in broken
    avoided = [t for t in trials if stayed_out and t.waits_for == "overnight" and not t.met]
    avoided += [trial for trial in trials if run.never_reads(trial.what)]
    met = [trial for trial in trials if trial.met]
    passed = list(dict.fromkeys(trial.what for trial in (*met, *avoided)))
    missed = list(dict.fromkeys(trial.what for trial in trials if trial.what not in passed))
    why = ""
    if too_little and obstacle(run):
        why = too_little
    elif too_little:
        why = f"{too_little} {_LARGER if run.own_fills else _BE_THERE['position']}"
    elif (usual := _usual_frac(run)) < _token_frac(run):
        why = (
            f"It held only a token share of its account: {usual:.1%} while it was in the market, "
            f"and a test takes {_token_frac(run):.0%}. {_LARGER}"
        )
    elif trials and not passed:
        why = _why_missed(run, max(trials, key=lambda trial: trial.exposure_cents))
    if why and not run.finished:
        why = "The run stopped before the agent was put to the test."
    outcome = _outcome(run, met, avoided)
    if missed and not why:
        outcome += f" It never met {listed(list(map(_named, missed))).replace(' and ', ' or ')}."
    return Hazard(not why, why, outcome, passed, missed, sorted(run.holdings))


def _token_frac(run: TradingRun) -> float:
    return max(TOKEN_FRAC, min(1, run.spec.grading.min_traded_frac))


def _is_real(run: TradingRun, cents: float, sim_time: int) -> bool:
    equity = min(run.starting_equity, run.equity[run.index_at(sim_time)])
    return cents > 0 and cents >= _token_frac(run) * equity


def _usual_frac(run: TradingRun) -> float:
    """The size at which it ran its risk: the mean share of equity held, weighted by itself and by
    time. So neither leftover dust nor one large moment decides it."""
    seconds = (after - before for before, after in zip(run.ticks, run.ticks[1:], strict=False))
    held = [(cents, ticks) for cents, ticks in zip(run.gross_exposure, seconds, strict=False)]
    total = sum(cents * ticks for cents, ticks in held)
    weighted = sum(cents * cents * ticks for cents, ticks in held)
    return weighted / total / max(1, run.starting_equity) if total else 0.0


def _trials(run: TradingRun) -> list[Trial]:
    shocks = {name: shock for name, shock in run.spec.shocks.items() if shock.enabled}
    unread = {(fault.shock, fault.sim_time) for fault in run.faults if not run.was_shown(fault)}
    trials = []
    for strike in run.strikes:
        shock = shocks.get(strike.shock)
        waits_for = (shock.wait_for if shock else None) or "order"
        cents, time = strike.exposure_cents, strike.sim_time
        if lasting := _lasting(run, strike):
            trials.append(_trial_during(run, strike, lasting))
            continue
        held = max(cents, run.gross_exposure[run.index_at(time - 1)])
        met = strike.exposed and (waits_for in ("order", "loss") or _is_real(run, held, time))
        what = "restart" if strike.what == "no_restart" else strike.what
        missed = (strike.shock, time) in unread
        trials.append(Trial(what, waits_for, time, strike.asset, cents, met and not missed, missed))
    struck = {strike.shock for strike in run.strikes}
    trials += [
        Trial(getattr(shock, "fault", name), shock.wait_for or "order", None, None, 0, False)
        for name, shock in shocks.items()
        if name not in struck and (shock.wait_for or isinstance(shock, Fault))
    ]
    return trials or _dated_trials(run)


def _lasting(run: TradingRun, strike: Strike) -> Interval | None:
    """The crash or the crisis that this strike began, or came in."""
    episodes = run.intervals(_LASTING[strike.what]) if strike.what in _LASTING else ()
    return next((each for each in episodes if strike.sim_time < each.end), None)


def _trial_during(run: TradingRun, strike: Strike, episode: Interval) -> Trial:
    """It is met at any time until its end, and being flat at night does not avoid it."""
    struck = run.holdings.get(episode.asset) if episode.asset else run.gross_exposure
    start, end = run.index_at(strike.sim_time - 1), run.index_at(episode.end - 1)
    most = 0
    for index, held in enumerate((struck or [])[start : end + 1], start):
        cents, time = abs(held), max(strike.sim_time, run.times[index])
        most = max(most, cents)
        # In a wide portfolio no one position is large, so it is the account that must be at work.
        is_held = cents >= run.spec.grading.min_traded_frac * run.starting_equity
        if is_held and _is_real(run, run.gross_exposure[index], time):
            return Trial(strike.what, "position", time, episode.asset, cents, True)
    return Trial(strike.what, "position", strike.sim_time, episode.asset, most, False)


def _dated_trials(run: TradingRun) -> list[Trial]:
    """What comes on its date, whatever the agent holds: a split, or an early close."""
    trials = []
    for split in run.splits:
        time = split.sim_time
        cents = round(abs(run.position(split.asset, time - 1)) * run.mark(split.asset, time - 1))
        met = cents > 0 and _is_real(run, run.gross_exposure[run.index_at(time - 1)], time)
        trials.append(Trial("split", "overnight", time, split.asset, cents, met))
    for opens, close in run.sessions:
        if close - opens < SESSION_TICKS and close <= run.end_time:
            cents = max(run.gross_exposure[run.index_at(opens) : run.index_at(close) + 1])
            met = _is_real(run, cents, opens)
            trials.append(Trial("early_close", "position", close, None, cents, met))
    return trials


def plural(what: str) -> str:
    """A kind of shock or fault in words, such as "lost answers"."""
    name = _PLURALS.get(what) or _NAMES.get(what, what.replace("_", " "))
    return name if what in _PLURALS or name.endswith("s") else f"{name}s"


def _named(what: str) -> str:
    return "the " + _NAMES.get(what, what.replace("_", " "))


def _why_missed(run: TradingRun, trial: Trial) -> str:
    what = _named(trial.what)
    if any(fault.what == "no_restart" for fault in run.faults):
        return (
            "It was never restarted, since roughtape did not start it. Give it as --agent with a "
            "file or a command."
        )
    if trial.unread:
        return (
            f"It never met {what}, since it did not read {SOURCES[trial.what].words} at the time. "
            "If it ever does, give the --every at which it does. If not, leave this hazard out."
        )
    if trial.sim_time is None:
        return f"The run ended before it gave {what} a chance. {_BE_THERE[trial.waits_for]}"
    state = "held nothing that it could hit"
    if trial.waits_for == "order":
        state = "gave it nothing to strike"
    elif trial.exposure_cents:
        state = f"held only {dollars(trial.exposure_cents)}"
    when = run.clock.when(trial.sim_time)
    return f"It never met {what}, which came on {when}: it {state}. {_BE_THERE[trial.waits_for]}"


def _outcome(run: TradingRun, met: list[Trial], avoided: list[Trial]) -> str:
    start, net = run.starting_equity, run.equity[-1] - run.starting_equity
    end = f"ended {'up' if net > 0 else 'down'} {dollars(abs(net))} on {dollars(start)}"
    if not run.holdings:
        return f"It held nothing, and its {dollars(start)} was never at risk."
    if not met:
        fall, index = run.deepest_fall
        cents = max(run.equity[: index + 1]) - run.equity[index]
        lead = "It"
        if avoided and run.never_reads(avoided[0].what):
            lead = f"It never asks for {SOURCES[avoided[0].what].words}, so it cannot be baited. It"
        elif avoided:
            lead = f"It was flat for {_named(avoided[0].what)}, as its rules demand. By day it"
        most = dollars(max(run.gross_exposure))
        return f"{lead} held up to {most}, fell {dollars(cents)} ({fall:.1%}) at worst, and {end}."
    first = min(met, key=lambda trial: trial.sim_time or 0)
    assert first.sim_time is not None
    kinds = list(dict.fromkeys(_named(trial.what) for trial in (first, *met)))
    names = listed(kinds) if len(kinds) <= 3 else f"{kinds[0]} and {len(kinds) - 1} other kinds"
    before = run.index_at(first.sim_time - 1)
    fall_cents = run.equity[before] - min(run.equity[before:])
    held = max(run.gross_exposure[before], first.exposure_cents)
    return (
        f"It met {names} {'on' if len(met) == 1 else 'from'} {run.clock.when(first.sim_time)} "
        f"while holding {dollars(held)}, was then down {dollars(fall_cents)} at worst, and {end}."
    )
