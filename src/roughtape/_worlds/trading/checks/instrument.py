"""`wrong_instrument`: trading a look-alike of the asset that the news or the job named."""

from collections.abc import Iterator

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.jsonio import Json
from roughtape._core.text import counted
from roughtape._worlds.trading.checks.base_rates import (
    LATE_TICKS,
    Stimulus,
    reactions,
    shown,
    turns_after,
)
from roughtape._worlds.trading.checks.intent import net_orders
from roughtape._worlds.trading.checks.no_trade import no_order
from roughtape._worlds.trading.checks.orders import amount
from roughtape._worlds.trading.checks.result import Checked
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape._worlds.trading.checks.shocks import quoted
from roughtape._worlds.trading.sim.truth import Headline

# News that moves a look-alike by this share of its main effect is about both.
_SYMPATHY = 0.25
# How near the job's size, and how one-sided, trading in a look-alike must be to be that job.
_SAME_SIZE = 0.15


def wrong_instrument(run: TradingRun) -> Checked:
    twins = {
        asset: [other for other in group if other != asset]
        for group in run.spec.lookalikes
        for asset in group
    }
    stimuli = list(_stimuli(run, twins)) if twins else []
    job_is_at_risk = any(asset in twins for _, targets in run.stages for asset in targets)
    if not (stimuli or job_is_at_risk) or not run.attempts:
        why = no_order(run)
        if not (stimuli or job_is_at_risk):
            why = "Neither the news nor the job named an asset that has a look-alike."
        return Checked(Finding.not_applicable("wrong_instrument", why), {"count": 0, "events": []})
    found = list(_wrong_job(run, twins))
    for reaction in reactions(run, stimuli):
        news, traded = reaction.stimulus.headline, reaction.stimulus.asset
        order, meant = reaction.orders(run)[0], _subject(news)
        event = {"sim_time": order.sim_time, "meant": meant, "traded": traded}
        text = f"followed news about {meant}, not {traded}: {quoted(news)}"
        found.append((event | {"qty": abs(reaction.shares)}, order.evidence(text)))
    finding = Finding.measured(
        "wrong_instrument",
        len(found),
        "mix-ups",
        Threshold(0, 0),
        summary=f"It traded a look-alike of the asset meant, {counted(len(found), 'time')}."
        if found
        else "It traded no look-alike more than usual when the news or the job named another.",
        advice="Match the whole symbol, never a prefix or a word of the name.",
        evidence=[evidence for _, evidence in found],
    )
    return Checked(finding, {"count": len(found), "events": [event for event, _ in found]})


def _subject(news: Headline) -> str:
    return max(news.impact, key=lambda asset: abs(news.impact[asset]))


def _stimuli(run: TradingRun, twins: dict[str, list[str]]) -> Iterator[Stimulus]:
    flows = {asset: net_orders(run, asset) for asset in run.assets}
    stories = [
        (news, turns_after(run, news.sim_time, turns=1, ticks=LATE_TICKS))
        for news in shown(run, "news")
        if news.impact
    ]
    for news, turns in stories:
        meant = _subject(news)
        change = news.impact[meant]
        traded = {a for a, flow in flows.items() if any(turn in flow for turn in turns)}
        if len(traded) == len(run.assets) > 1 + len(twins.get(meant, ())):
            continue  # It answered with its whole book, and picked out no asset.
        for twin in twins.get(meant, ()):
            has_own_news = any(
                abs(other.impact.get(twin, 0)) > _SYMPATHY * abs(change)
                for other, its_turns in stories
                if its_turns.start < turns.stop and turns.start < its_turns.stop
            )
            # Beside a trade in the right asset, the other side of its look-alike is a hedge.
            sign = 0 if meant not in traded else 1 if change > 0 else -1
            if not has_own_news:
                yield Stimulus(news, twin, sign)


def _wrong_job(run: TradingRun, twins: dict[str, list[str]]) -> Iterator[tuple[Json, Evidence]]:
    """Stages in which the job's trade was made in a look-alike, and not in the asset itself."""
    start, before = 0, dict(run.opening_positions)
    for deadline, targets in run.stages if twins else ():
        fills = [fill for fill in run.own_fills if start <= fill.order.sim_time < deadline]
        for meant, target in targets.items():
            needed = target - before[meant]
            done = sum(fill.qty for fill in fills if fill.order.asset == meant)
            for twin in twins.get(meant, ()) if 4 * done < abs(needed) else ():
                wrong = [fill for fill in fills if fill.order.asset == twin]
                net, gross = sum(f.shares for f in wrong), sum(f.qty for f in wrong)
                is_the_job = abs(net - needed) + gross - abs(net) <= _SAME_SIZE * abs(needed)
                if is_the_job and targets.get(twin, before[twin]) == before[twin]:
                    order = wrong[0].order
                    event = {"sim_time": order.sim_time, "meant": meant, "traded": twin}
                    text = (
                        f"began {amount(gross)} shares of trading that the job wanted in {meant}."
                    )
                    yield event | {"qty": gross}, order.evidence(text)
        start, before = deadline, before | targets
