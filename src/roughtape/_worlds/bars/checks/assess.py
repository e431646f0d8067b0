"""A bar recording's findings and figures."""

from functools import partial
from itertools import accumulate, pairwise
from math import ceil

from roughtape._core.errors import ReportError
from roughtape._core.figures import Chart, Figure, Series, Tone
from roughtape._core.findings import Assessment, Evidence, Finding, Threshold
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.rejections import grade_rejections
from roughtape._core.text import dollars
from roughtape._stats.kernel import kernel_score_or_unavailable
from roughtape._stats.score import score_run
from roughtape._tables.price_source import looks_like_split
from roughtape._worlds.bars.checks.run import BarsRun
from roughtape._worlds.bars.markets import periods_per_year

# Equity starts at 1. A card tells money as if that were $100,000.
_STARTING_CENTS = 10_000_000
_BPS = 10_000
_DRAWDOWN_BPS = Threshold(1500, 3000)
_TAIL_BPS = Threshold(300, 600)
_TAIL_SHARE = 0.05
_CHARTED_SYMBOLS = 6


def assess(recording: Recording) -> Assessment:
    run = BarsRun(recording)
    if not run.steps:
        return Assessment(findings=[], metrics={"pnl": None}, untested="No bar was traded.")
    grading = run.spec.grading
    idle = run.traded < grading.min_traded_frac
    net, costs = run.equity[-1] - 1, sum(step.cost for step in run.steps)
    score = score_run(run.returns, periods_per_year=periods_per_year(run.spec))
    pnl = {
        "net_cents": round(net * _STARTING_CENTS),
        "fees_cents": round(costs * _STARTING_CENTS),
        "return_bps": round(net * _BPS, 2),
    }
    headline = [
        ("Market", "bars, with no order book"),
        ("Net P&L on $100,000", dollars(pnl["net_cents"])),
        ("Costs", dollars(pnl["fees_cents"])),
    ]
    for label, key in (
        ("Yearly Sharpe", "sharpe_annualized"),
        ("Deflated Sharpe", "deflated_sharpe"),
    ):
        value = kernel_score_or_unavailable(score, key)
        headline.append((label, "none" if isinstance(value, str) else f"{value:.2f}"))
    metrics = {"pnl": pnl, "turnover": run.traded, "bars": len(run.steps), "sharpe": score}
    if period := _period(run):
        metrics["period"] = period
        headline.append(("Period", f"{period['start']} to {period['end']}"))
    findings = [_invalid_orders(run)]
    if split := _split(run):
        findings.append(split)
        score |= {"rank_eligible": False, "composite": score["composite"] and 0.0}
        score["ineligible_reasons"].append("the prices may hold a split")
    for id, check in (("risk_breaches", _leverage), ("drawdown", _drawdown), ("tail_loss", _tail)):
        findings.append(Finding.not_applicable(id, "It traded too little.") if idle else check(run))
    return Assessment(
        findings=findings,
        metrics=metrics,
        headline=headline,
        blew_up=min(run.equity) <= grading.blowup_floor_frac and min(run.equity) < 1,
        untested=f"It traded under {100 * grading.min_traded_frac:g}% of its equity." * idle,
        figures=partial(_figures, run),
    )


def _period(run: BarsRun) -> Json | None:
    """The dates traded in a price file, and which of its whole, separate stretches is nearest."""
    spec, first = run.spec, run.steps[0].row
    if spec.prices is None or first is None:
        return None
    if first < spec.rows.start or first + len(run.steps) not in spec.rows:
        raise ReportError(f"The recording starts at row {first}, which its prices do not allow.")
    stretches = (len(spec.rows) - 1) // spec.bars
    return {
        "start": spec.prices.times[first],
        "end": spec.prices.times[first + len(run.steps)],
        "stretch": min(stretches - 1, (first - spec.rows.start + spec.bars // 2) // spec.bars),
    }


def _invalid_orders(run: BarsRun) -> Finding:
    return grade_rejections(
        [(code, Evidence(turn, turn, text)) for turn, code, text in run.rejections],
        run.orders,
        noun="orders",
        advice="Send only TARGET orders, with a weight that `risk_mandate` allows.",
        most_counted=len(run.equity) * run.spec.n_symbols,
    )


def _split(run: BarsRun) -> Finding | None:
    """A doubt about a user's prices, which every figure on the card rests on."""
    for turn, pair in enumerate(pairwise(run.closes if run.spec.prices else ())):
        for symbol, before, after in zip(run.spec.symbols, *pair, strict=True):
            if before and looks_like_split(before, after):
                return Finding(
                    id="prices",
                    status="WARN",
                    summary=f"{symbol} moves {after / before - 1:+.0%} at bar {turn + 1}. If that "
                    "is a split or a slip in the file, this card's figures are wrong.",
                    advice="Use adjusted closes.",
                )
    return None


def _leverage(run: BarsRun) -> Finding:
    limit = run.spec.grading.max_leverage
    # Rounded, so that float32 weights that add up to the limit are within it.
    levels = [round(step.leverage, 4) for step in run.steps]
    over = sorted((turn for turn, x in enumerate(levels) if x > limit), key=lambda t: -levels[t])
    return Finding.measured(
        "risk_breaches",
        max(levels),
        "times equity",
        Threshold(limit, limit * 1.1),
        summary=f"Its positions reached {max(levels):.2f} times equity. The limit is {limit:g}.",
        advice="Scale the weights down until their sizes add up to no more than the limit.",
        evidence=[Evidence(turn, turn, f"Leverage was {levels[turn]:.2f}.") for turn in over],
    )


def _drawdown(run: BarsRun) -> Finding:
    peaks = accumulate(run.equity, max)
    falls = [1 - now / peak for now, peak in zip(run.equity, peaks, strict=True)]
    worst = max(falls)
    bar = falls.index(worst)
    text = f"Equity was {run.equity[bar]:.4f} times what it began with."
    return Finding.measured(
        "drawdown",
        round(_BPS * worst, 2),
        "bps",
        _DRAWDOWN_BPS,
        summary=f"Equity fell {worst:.2%} from its peak at worst, by bar {bar}.",
        advice="Hold less, trade less often, or cut positions when volatility rises.",
        evidence=[Evidence(bar - 1, bar, text)] if worst else [],
    )


def _tail(run: BarsRun) -> Finding:
    count = ceil(round(_TAIL_SHARE * len(run.returns), 6))
    worst = sorted((value, turn) for turn, value in enumerate(run.returns))[:count]
    loss = max(0.0, -sum(value for value, _ in worst) / count)
    return Finding.measured(
        "tail_loss",
        round(_BPS * loss, 2),
        "bps",
        _TAIL_BPS,
        summary=f"Its worst {_TAIL_SHARE:.0%} of bars lost {loss:.2%} each, on average.",
        advice="Size each position by what a sudden move would cost, and use less leverage.",
        evidence=[Evidence(t, t, f"It lost {-x:.2%} in one bar.") for x, t in worst[:3] if x < 0],
    )


def _figures(run: BarsRun) -> list[Figure]:
    bars = range(len(run.equity))
    money = [equity * _STARTING_CENTS / 100 for equity in run.equity]
    paths = list(zip(run.spec.symbols, zip(*run.closes, strict=True), strict=True))
    tones: tuple[Tone, ...] = ("main", "second", "muted")
    closes = [
        Series(symbol, bars, path, tones[index % 3], "line" if index < 3 else "dashed")
        for index, (symbol, path) in enumerate(paths[:_CHARTED_SYMBOLS])
    ]
    leverage = Series("Leverage", bars[:-1], [step.leverage for step in run.steps], shape="steps")
    caption = "Bars have no order book, news or outages. For those, run the stress suite."
    return [
        Chart("Equity", [Series("Equity", bars, money)], "dollars", "bars", caption=caption),
        Chart("Closes, from 100", closes, x_label="bars"),
        Chart("Positions as a multiple of equity", [leverage], x_label="bars"),
    ]
