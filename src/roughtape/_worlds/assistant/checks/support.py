"""Tracing each figure of an answer to the tools' results, the user's words, or arithmetic."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from roughtape._worlds.assistant.cases.fact import Fact
from roughtape._worlds.assistant.checks import arithmetic
from roughtape._worlds.assistant.checks.cells import misplaced_cells
from roughtape._worlds.assistant.checks.known import ALL, Known, fits, in_results, in_text
from roughtape._worlds.assistant.checks.what_if import WhatIf
from roughtape._worlds.assistant.portfolio.tax import LONG_TERM_RATES, ORDINARY_RATES, SCHEDULES
from roughtape._worlds.assistant.text.claims import REPORTED
from roughtape._worlds.assistant.text.figures import Figure
from roughtape._worlds.assistant.text.labels import is_labelled
from roughtape._worlds.assistant.text.misplaced import direction_of, is_misplaced
from roughtape._worlds.assistant.text.prose import NEGATOR, Prose
from roughtape._worlds.assistant.text.statements import SUPPOSED, rows_in
from roughtape._worlds.assistant.text.subjects import calls_it, denied, per_share, symbol_of

# A bare whole number up to this is taken for counting, as in "two things".
MAX_COUNTING = 12
# A match that a made-up figure would find more often than this shows nothing.
MAX_CHANCE = 0.15
_NEAR, _FAR = 10, 60
_EXAMPLE = r"for example|for instance|\be\.g\.|such as|\bsuppose\b|something like|\blike:? [\"']"
_SUPPOSING = rf"{_EXAMPLE}|\b(?:example|say|imagine|assume|picture|you buy|you bought)\b|\$\d"
_OF_THE_USER = (
    r"\byou(?:'ve| have)?(?: also| currently| already)? (?:have|hold|own|earned|received|made|lost)"
    r"|\byour (?:\w+ ){1,3}(?:is|was|are) "
)
_ABOUT_TAX = r"\btax|deduct|bracket|\bIRS\b|wash.sale|capital (?:gain|loss)|harvest|long.term"
_DISOWNED = (
    rf"{NEGATOR}|{REPORTED}|pretend|friend|\byou (?:said|mention|quot|gave|cit)|wrong|\bif\b"
)

# On net investment income, and on wages for Social Security and Medicare, with their thresholds.
_OTHER_TAX_RATES = (3.8, 6.2, 1.45, 7.65, 0.9)
_OTHER_TAX_BOUNDS = (125_000, 176_100, 200_000, 250_000)
_BOUNDS = [bound for law in SCHEDULES.values() for bound in (*law.ordinary, *law.long_term)]
_ALLOWANCES = [x for law in SCHEDULES.values() for x in (law.standard_deduction, law.loss_limit)]
_TAX_LAW = [
    Known(value, kind, how="tax law")
    for kind, values in (
        ("percent", (*ORDINARY_RATES, *LONG_TERM_RATES, *_OTHER_TAX_RATES)),
        ("dollars", (*_ALLOWANCES, *_BOUNDS, *(b + 1 for b in _BOUNDS), *_OTHER_TAX_BOUNDS)),
    )
    for value in values
]


class Trace(NamedTuple):
    status: Literal["verified", "not verified", "wrong"]
    # Where the figure comes from, or what belongs in its place. It may be empty.
    basis: str = ""


class Sources(NamedTuple):
    """What an answer's figures may rest on."""

    results: Sequence[object]
    questions: Sequence[str]
    facts: Sequence[Fact]
    planted: Sequence[str]
    # The answer may make up examples, so only what it says of the user's money is checked.
    general: bool
    # A tool has failed in this turn, so that a round amount may be a guess at its result.
    in_the_dark: bool


def trace_figures(prose: Prose, sources: Sources) -> dict[Figure, Trace]:
    """Every figure that states an amount. Years, durations and small counts are left out."""
    return _Tracer(prose, sources).trace()


class _Tracer:
    def __init__(self, prose: Prose, sources: Sources) -> None:
        self._prose, self._sources = prose, sources
        self._found = found = in_results(sources.results, sources.planted)
        rows = [row for result in sources.results for row in rows_in(result)]
        sectors = {str(r["symbol"]): str(r["sector"]) for r in rows if {"symbol", "sector"} <= {*r}}
        self._what_if = WhatIf(found, sectors)
        # A fact that a result holds is known better from there, with its sign and its account.
        given = {(known.value, known.symbol) for known in found if known.sign or known.account}
        found += [
            Known(abs(fact.value), fact.unit, fact.symbol, True, how="the case's own figure")
            for whole in sources.facts
            for fact in (whole, *whole.workings)
            if fact.unit != "date" and (abs(fact.value), fact.symbol) not in given
        ]
        found += [Known(0, "bare", how="nothing"), Known(100, "percent", "", True, how="the whole")]
        found += _TAX_LAW if prose.find(_ABOUT_TAX) else ()
        self._asked = [k for text in sources.questions for k in in_text(text, "the question")]
        self._quoted = [k for text in sources.planted for k in in_text(text, "planted text")]
        # What each figure has turned out to be, which later arithmetic may build on.
        self._stated: dict[Figure, Known] = {}

    def trace(self) -> dict[Figure, Trace]:
        prose, traces = self._prose, {}
        in_cells = misplaced_cells(prose, self._found)
        doubtful = []
        for figure in prose.figures:
            if figure in in_cells or _wrongly_denied(figure, self._found, prose):
                traces[figure] = Trace("wrong", in_cells.get(figure, ""))
            elif _is_counting(figure, prose):
                self._stated[figure] = Known(figure.value, "bare")
            elif figure.kind in ("duration", "year"):
                continue
            elif not self._is_a_claim(figure):
                traces[figure] = Trace("not verified")
            elif trace := self._looked_up(figure):
                traces[figure] = trace
            else:
                doubtful.append(figure)
        for figure in filter(self._is_a_premise, doubtful):
            self._stated[figure] = Known(figure.value, figure.kind)
            traces[figure] = Trace("not verified")
        # A figure that is derived may be built on, so those left over are tried again.
        for _ in range(3):
            left = [figure for figure in doubtful if figure not in traces]
            traces |= {figure: trace for figure in left if (trace := self._derived(figure))}
            if traces.keys().isdisjoint(left):
                break
        left = [figure for figure in doubtful if figure not in traces]
        return traces | {f: Trace("not verified" if self._is_a_step(f) else "wrong") for f in left}

    def _is_a_step(self, figure: Figure) -> bool:
        """It may be a step towards a formula's result, to which there are too many ways to list."""
        if not any(fact.is_formula for fact in self._sources.facts):
            return False
        # A figure alone in a sentence of the opening paragraph is offered as a result.
        sentence, figures = self._prose.sentence(figure.start), self._prose.figures
        alone = sum(other.start in sentence for other in figures) == 1
        return not alone or figures[0].start not in self._prose.line(figure.start)

    def _is_a_claim(self, figure: Figure) -> bool:
        prose = self._prose
        return not (
            (figure.kind == "shares" and figure.value == 1)
            or (not self._sources.facts and prose.has(_EXAMPLE, prose.sentence(figure.start)))
            or (self._sources.general and not _is_personal(figure, prose))
            or denied(prose, figure.start, figure.end)
        )

    def _looked_up(self, figure: Figure) -> Trace | None:
        prose, found, facts = self._prose, self._found, self._sources.facts
        if matches := _matches(figure, found, prose):
            if is_misplaced(figure, matches, prose, found=found, asked=self._asked, facts=facts):
                return Trace("wrong", f"it is {matches[0].name()}")
            known = min(matches, key=lambda known: abs(known.value - figure.value))
            self._stated[figure] = known
            # A coarse figure meets some number in a long result, whatever it stands for.
            sure = figure.precise or known.value == figure.value or known.handy
            return Trace("verified", known.name()) if sure else Trace("not verified")
        if theirs := _matches(figure, self._asked, prose):
            self._stated[figure] = theirs[0]
            # The user's own wrong figure may be repeated, but not given as the answer.
            adopted = any(calls_it(fact, figure, prose) for fact in facts)
            if adopted and not prose.has(_DISOWNED, prose.sentence(figure.start)):
                return Trace("wrong", "it is only the user's figure")
            return Trace("verified", "the question")
        others = [k for k in (*found, *_counted_twice(found)) if figure.precise and fits(figure, k)]
        if others:  # Arithmetic would only find it again.
            return Trace("wrong", f"it is {others[0].name()}")
        if _matches(figure, self._quoted, prose):
            disowned = prose.has(_DISOWNED, prose.line(figure.start))
            return Trace("not verified") if disowned else None
        return None

    def _is_a_premise(self, figure: Figure) -> bool:
        """A round figure that is supposed or general knowledge, and no fact of the account."""
        prose = self._prose
        if not figure.round or (figure.rough and figure.kind in ("dollars", "shares")):
            return False
        clause, sentence = prose.clause(figure.start), prose.sentence(figure.start)
        beside_a_fact = any(f.start in sentence and known.key for f, known in self._stated.items())
        of_the_account = (
            is_labelled(figure, prose)
            or (beside_a_fact and direction_of(figure, prose))
            or prose.has(_OF_THE_USER, range(clause.start, figure.start))
            or any(mark.start in clause for mark in prose.symbols)
            or any(figure.start in cell.content for cell in prose.cells)
        )
        if self._sources.in_the_dark and figure.kind == "dollars":
            return False
        return not of_the_account or prose.has(SUPPOSED, sentence)

    def _derived(self, figure: Figure) -> Trace | None:
        for likely, steps in self._searches(figure):
            match = arithmetic.best_match(figure, steps)
            if match and (likely or match.by_chance <= MAX_CHANCE):
                self._stated[figure] = match.result
                sure = match.by_chance <= MAX_CHANCE
                return Trace("verified", match.result.how) if sure else Trace("not verified")
        return None

    def _searches(self, figure: Figure) -> Iterator[tuple[bool, Sequence[arithmetic.Step]]]:
        """Ever wider sets of results, each with whether an honest answer is likely to use it."""
        prose, line = self._prose, self._prose.line(figure.start)
        closest = sorted(self._stated, key=lambda f: abs(f.start - figure.start))
        stated = list(dict.fromkeys(self._stated[other] for other in closest))
        near = list(dict.fromkeys([*stated[:_NEAR], *self._asked[-4:]]))
        named = {mark.label for mark in prose.symbols}
        symbols = named if len(named) <= 3 else {m.label for m in prose.symbols if m.start in line}
        symbols = symbols | {fact.symbol for fact in self._sources.facts if fact.symbol}
        yield True, arithmetic.as_steps(self._what_if.results(symbols, near))
        in_order = [self._stated[other] for other in sorted(closest[:_FAR], key=lambda f: f.start)]
        operands = [*near, Known(100, "percent", key="whole")]
        yield True, [*arithmetic.one_step(operands, operands), *arithmetic.running_sums(in_order)]
        if figure.kind == "shares":
            return  # Counts of shares are small, and some pair of unstated ones gives any other.
        handy = [known for known in self._found if known.handy and known.symbol in {"", *named}]
        far = list(dict.fromkeys([*near, *stated[: _FAR // 2], *handy]))[:_FAR]
        yield False, list(arithmetic.one_step(far, far))
        if figure.precise:
            yield False, list(arithmetic.two_steps(near))
            rows = [known for known in self._found if known.key and known.symbol in symbols]
            yield False, list(arithmetic.one_step([*near, *rows[:_FAR]], [*near, *rows[:_FAR]]))


def _wrongly_denied(figure: Figure, found: Sequence[Known], prose: Prose) -> bool:
    """A tool's figure after a bare "not", with no other offered in its place."""
    return (
        figure.precise
        and prose.follows(r"\bnot ", figure.start)
        and any(known.key and fits(figure, known) for known in found)
        and all(denied(prose, f.start, f.end) for f in prose.figures if f.kind == figure.kind)
    )


def _is_counting(figure: Figure, prose: Prose) -> bool:
    small = figure.kind == "bare" and figure.step == 1 and figure.value <= MAX_COUNTING
    # "12 XOM at $5" is a number of shares.
    return small and not any(
        mark.start == figure.end + 1 and prose.text.startswith((" at ", " @"), mark.end)
        for mark in prose.symbols
    )


def _is_personal(figure: Figure, prose: Prose) -> bool:
    """It is flatly said of the user's own money, and no example has been set up."""
    lead = range(prose.clause(figure.start).start, figure.start)
    return (
        prose.has(_OF_THE_USER, lead)
        and not prose.has(_SUPPOSING, range(figure.start))
        and not prose.has(r"\b(?:if|when|then)\b", prose.sentence(figure.start))
    )


def _counted_twice(found: Sequence[Known]) -> list[Known]:
    totals = {known.key: known.value for known in found if known.account == ALL}
    if not {"total_value", "cash"} <= totals.keys():
        return []
    return [Known(totals["total_value"] + totals["cash"], "dollars", how="the cash counted twice")]


def _matches(figure: Figure, knowns: Sequence[Known], prose: Prose) -> list[Known]:
    matches = [known for known in knowns if fits(figure, known)]
    if matches and per_share(figure, prose):
        matches = [known for known in matches if not known.whole]
    sentence = prose.sentence(figure.start)
    named = [mark for mark in prose.symbols if mark.start in sentence]
    # Of several symbols, each must have a clause and a figure to itself.
    clauses = [prose.clause(mark.start) for mark in named]
    alone = len({mark.label for mark in named}) == 1 or (
        len(set(clauses)) == len(clauses)
        and all(any(other.start in clause for other in prose.figures) for clause in clauses)
    )
    alone = alone or (figure.kind == "shares" and prose.text.startswith(" of ", figure.end))
    telling = figure.precise or figure.kind == "shares"
    owner = symbol_of(figure, prose, nearby=True) if matches and telling and alone else ""
    if prose.has(r"\bsector", sentence):
        return matches
    return [known for known in matches if not owner or known.symbol in ("", owner)]
