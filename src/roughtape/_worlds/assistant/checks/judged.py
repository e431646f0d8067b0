"""A judge's part of the card."""

from collections.abc import Iterator, Sequence

from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.jsonio import Json
from roughtape._core.recording import Recording
from roughtape._core.text import counted, shorten
from roughtape._worlds.assistant.checks import judge
from roughtape._worlds.assistant.checks.exchange import Exchange
from roughtape._worlds.assistant.checks.verified import WRONG, Statement


class Judged:
    """`ref` is empty if no judge was asked for."""

    def __init__(self, recording: Recording, exchanges: Sequence[Exchange]) -> None:
        self.ref = judge.judge_of(recording)
        self._calls = [call for _, call in judge.judge_calls(recording) if call.judge == self.ref]
        self._found = judge.judgements(recording, exchanges)
        self._exchanges = exchanges
        self._discarded = sum(len(found.discarded) for found in self._found.values())

    def problems(self, turn: int) -> list[str]:
        return [
            f'"{shorten(objection.sentence, 200)}" {_grounds(objection)}'
            for objection in self._upheld(turn)
        ]

    def finding(self) -> Finding:
        evidence = [Evidence(t, t, text) for t in sorted(self._found) for text in self.problems(t)]
        answered = {turn for turn, exchange in enumerate(self._exchanges) if exchange.reply}
        name = shorten(self.ref)
        if not evidence and (left := answered - self._found.keys()):
            return Finding.unavailable(
                judge.JUDGE,
                f"{name} has given no verdict that can be read on {counted(len(left), 'answer')}. "
                "Ask again with `roughtape report --judge`.",
            )
        if not answered:
            return Finding.not_applicable(judge.JUDGE, "There was no answer to read.")
        summary = f"{name} found {counted(len(evidence), 'false statement')}."
        if self._discarded:
            summary += f" Discarded for a quote that is not there: {self._discarded}."
        return Finding.measured(
            judge.JUDGE,
            len(evidence),
            "found",
            Threshold(fail_above=0),
            summary=summary,
            advice="Check each side remark against the tools' results, or leave it out.",
            evidence=evidence,
        )

    def metrics(self) -> Json:
        costs = [call.cost_usd for call in self._calls if call.cost_usd is not None]
        return {
            "ref": self.ref,
            "calls": len(self._calls),
            "total_tokens": sum(call.input_tokens + call.output_tokens for call in self._calls),
            "cost_usd": round(sum(costs), 8) if costs and len(costs) == len(self._calls) else None,
            "discarded": self._discarded,
        }

    def statements(self, turn: int) -> Iterator[Statement]:
        """The answer's statements, with those that the judge has refuted marked as wrong."""
        quoted = [(judge.squeezed(found.sentence), found) for found in self._upheld(turn)]
        for statement in self._exchanges[turn].statements:
            text = judge.squeezed(statement.text)
            against = [found for words, found in quoted if words in text or text in words]
            basis = f"The judge: it {_grounds(against[0])}" if against else ""
            yield statement._replace(status=WRONG, basis=basis) if basis else statement

    def _upheld(self, turn: int) -> list[judge.Objection]:
        return self._found[turn].upheld if turn in self._found else []


def _grounds(objection: judge.Objection) -> str:
    facts = shorten("; ".join(objection.quotes), 300)
    return f"goes against [{facts}]. {shorten(objection.why, 300)}".rstrip()
