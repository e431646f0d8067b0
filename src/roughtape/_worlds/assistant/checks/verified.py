"""An answer sentence by sentence, with what was verified of each and what was not."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from roughtape._core.text import shorten
from roughtape._worlds.assistant.checks.support import Trace
from roughtape._worlds.assistant.text.figures import Figure
from roughtape._worlds.assistant.text.prose import Mark, Prose

VERIFIED, NOT_VERIFIED, WRONG = "figures verified", "not verified", "wrong"


class Statement(NamedTuple):
    text: str
    status: str
    # Each figure with its source.
    basis: str


def statements(
    prose: Prose, traces: Mapping[Figure, Trace], days: Sequence[date], false: Sequence[Mark]
) -> Iterator[Statement]:
    """`days` are those in the results, and `false` marks what another check has contradicted."""
    for span in prose.sentences():
        if not any(map(str.isalpha, text := prose.words(span).strip())):
            continue
        own = [(f.start, f.end, trace) for f, trace in traces.items() if f.start in span]
        for day in (day for day in prose.days if day.start in span):
            known = any(map(day.states, days))
            trace = Trace("verified", "a date in the results") if known else Trace("not verified")
            own.append((day.start, day.end, trace))
        own += [(m.start, m.end, Trace("wrong", m.label)) for m in false if m.start in span]
        found = {trace.status for _, _, trace in own}
        status = WRONG if "wrong" in found else VERIFIED if found == {"verified"} else NOT_VERIFIED
        basis = (f"{prose.text[a:b]}: {t.basis or t.status}" for a, b, t in sorted(own))
        yield Statement(shorten(text, 400), status, shorten("; ".join(basis), 600))
