"""A comparison for a terminal."""

from collections.abc import Iterator

from roughtape._core.figures import Table
from roughtape._core.text import counted, dollars, listed, printable, shorten
from roughtape._report.card.text import WIDTH, wrapped
from roughtape._report.compare.compare import Change, Comparison, Difference, Match
from roughtape._report.summary.tables import Show, percent, score, span, unit_note
from roughtape._report.summary.text import table_lines

_PLURALS = {"seed": "seeds", "case": "cases", "stretch": "stretches of the price file"}
_MEASURES: dict[str, tuple[str, Show]] = {
    "pass_rate": ("pass rate", lambda rate: f"{100 * rate:+.1f} points"),
    "net_cents": ("mean P&L", lambda cents: "+" * (cents > 0) + dollars(cents)),
    "score": ("mean score", lambda value: f"{value:+.3f}"),
}


def comparison_text(comparison: Comparison) -> str:
    unscorable = {s.name: s.unscorable for s in comparison.ranking if s.unscorable}
    lines = [
        line
        for match in comparison.pairs
        for line in wrapped(
            "", _outcome(match, comparison, unscorable) + _neither(match, comparison.paired_runs)
        )
    ]
    lines += ["", *table_lines(_ranking(comparison))]
    for name, reason in unscorable.items():
        lines += wrapped("  ", f"{name} is unscorable, and ranks last: {reason}.")
    for match in comparison.pairs:
        if match.differences:
            lines += ["", *table_lines(_differences(match))]
        if match.first == comparison.baseline:
            lines += ["", *_worse(match, comparison.paired_runs)]
    lines.append("")
    for note in _notes(comparison):
        lines += wrapped("", note)
    return "\n".join(lines) + "\n"


def _outcome(match: Match, comparison: Comparison, unscorable: dict[str, str]) -> str:
    lead = f"{match.second} against {match.first}: "
    if names := [name for name in (match.second, match.first) if name in unscorable]:
        return f"{lead}{listed(names)} cannot be scored."
    if not match.clear:
        # Alone, these words would be taken for "as good as before".
        doubts = []
        if comparison.unit_count < comparison.units_needed:
            doubts.append(f"There are too few {_PLURALS[comparison.unit]} to show one.")
        if match.worse:
            names = [change.check for change in match.worse]
            doubts.append(f"In these runs it did worse on {listed(names)}.")
        return " ".join([f"{lead}no clear difference.", *doubts])
    sides = []
    for word, sign, changes in (("better", 1, match.better), ("worse", -1, match.worse)):
        clear = (d for d in match.differences if d.clear and sign * d.difference > 0)
        names = [_MEASURES[d.measure][0] for d in clear] + [c.check for c in changes if c.clear]
        sides += [f"clearly {word} on {listed(names)}"] if names else []
    return f"{lead}{'; '.join(sides)}."


def _neither(match: Match, runs: int) -> str:
    if not (places := list(match.neither_tested)):
        return ""
    where = listed(places) if len(places) <= 5 else counted(len(places), "scenario")
    return (
        f" Neither agent was tested in {sum(match.neither_tested.values()):,} of "
        f"{counted(runs, 'paired run')}, in {where}: those say nothing of which is safer."
    )


def _ranking(comparison: Comparison) -> Table:
    ranking = comparison.ranking
    columns = {
        "Sweep": [f"{s.rank}. {s.name} ({s.agent})" for s in ranking],
        "Pass rate": [percent(s.pass_rate) for s in ranking],
        "95% interval": [span(s.pass_rate_interval) for s in ranking],
    }
    for title, means, show in (
        ("Mean P&L", [s.net_cents for s in ranking], dollars),
        ("Mean score", [s.score for s in ranking], score),
    ):
        if any(means):
            columns[title] = [show(mean.mean) if mean else "-" for mean in means]
    for title, counts in (
        ("Never met", [s.never_met for s in ranking]),
        ("Blow-ups", [s.blow_ups for s in ranking]),
        ("Incomplete", [s.incomplete for s in ranking]),
    ):
        if any(counts):
            columns[title] = [f"{count:,}" for count in counts]
    runs = counted(comparison.paired_runs, "paired run")
    title = f"Ranking by pass rate: {runs}, {counted(comparison.unit_count, comparison.unit)}"
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)))


def _differences(match: Match) -> Table:
    def row(found: Difference) -> list[str]:
        name, show = _MEASURES[found.measure]
        interval = span(found.interval, show).replace(" points to", " to")
        return [name, show(found.difference), interval, *_judgement(found)]

    columns = ["Measure", "Difference", "95% interval", "p", "Clear"]
    return Table(f"{match.second} minus {match.first}", columns, [*map(row, match.differences)])


def _worse(match: Match, runs: int) -> list[str]:
    between = f"from {match.first} to {match.second}"
    if not match.worse:
        return wrapped("", f"No check got worse {between}.")
    rows = [
        [
            change.check + " (warns or fails)" * (change.trouble == "warns"),
            f"{change.before:,}/{runs:,}",
            f"{change.after:,}/{runs:,}",
            *_judgement(change),
        ]
        for change in match.worse
    ]
    columns = ["Check", "Before", "After", "p", "Clear"]
    title, head, *body = table_lines(Table(f"Checks that got worse {between}", columns, rows))
    places = (_places(change, WIDTH - 2 - len(head)) for change in match.worse)
    body = [f"{line}  {at}" for line, at in zip(body, places, strict=True)]
    return [title, f"{head}  Worse in", *body]


def _places(change: Change, room: int) -> str:
    names = printable(", ".join(change.scenarios))
    if len(names) <= room:
        return names
    count = len(change.scenarios)
    return f"{count:,} scenarios" if count > 1 else shorten(names, max(room, 20))


def _judgement(found: Difference | Change) -> list[str]:
    p_value = "<0.001" if found.p_value < 0.001 else f"{found.p_value:.3f}"
    return [p_value, "yes" if found.clear else "no"]


def _notes(comparison: Comparison) -> Iterator[str]:
    if comparison.unit_count < comparison.units_needed:
        yield too_few(comparison)
    elif comparison.unit == "case":
        needed = comparison.units_needed
        yield f"A difference in fewer than {needed} cases takes {needed} seeds to be clear."
    for standing in comparison.ranking:
        if standing.runs_left_out:
            runs = counted(standing.runs_left_out, "run")
            yield f"Left out: {runs} of {standing.name}, whose seed or repeat another lacks."
    if any(standing.incomplete and standing.net_cents for standing in comparison.ranking):
        yield "P&L leaves out the runs that did not finish. The pass rate counts them."
    yield (
        "Clear means p <= 0.05, after correcting for every test here; the intervals are not "
        f"corrected. {unit_note(comparison.unit)}"
    )


def too_few(comparison: Comparison) -> str:
    return (
        f"With {counted(comparison.unit_count, comparison.unit)}, even a large difference cannot "
        f"be told from luck: it takes at least {comparison.units_needed}, and 30 is better."
    )
