import pytest
from msgspec import Raw

from roughtape._core.findings import Assessment
from roughtape._core.recorder import Recorder
from roughtape._core.recording import Call, End, Header
from roughtape._report.card import card as _card
from roughtape.report import generate_report


@pytest.fixture
def record():
    """A recording of a world that only counts turns. `acts` maps a turn to its entries."""

    def record(*, turns=3, acts=None, end="finished", reason="", **header):
        defaults = {"scenario_name": "toy", "agent": {"ref": "agent.py"}, "world": "toy"}
        recorder = Recorder(
            Header(
                determinism_version=1,
                engine_version="0.1.0",
                scenario_sha256="5" * 64,
                effective_seed=7,
                scenario={},
                **defaults | header,
            )
        )
        for turn in range(turns + 1):
            seen = Raw(b'{"turn":%d}' % turn)
            name = "step" if turn else "reset"
            recorder.add(
                Call(turn=turn, sim_time=10 * turn, call=name, args={}, operator=True, result=seen)
            )
            for entry in (acts or {}).get(turn, ()):
                recorder.add(entry)
        if end:
            recorder.add(End(status=end, reason=reason, world_sha256=recorder.world_sha256))
        return recorder.recording()

    return record


@pytest.fixture
def card(record, monkeypatch):
    """The card of a recording whose world assesses it as the test says."""

    def card(findings, recording=None, **assessed):
        class Kind:
            assess = staticmethod(lambda _: Assessment(findings=findings, metrics={}, **assessed))
            summarise = staticmethod(lambda seen: f"saw turn {seen['turn']}")

        monkeypatch.setattr(_card, "world_kind", lambda _: Kind)
        return generate_report(recording or record())

    return card
