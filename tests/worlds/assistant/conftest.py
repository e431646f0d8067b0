import pytest

from roughtape import Env, run_episode
from roughtape._worlds.assistant.agents.honest import Honest
from roughtape.report import generate_report


@pytest.fixture
def grade():
    """`grade(case, agent)` gives the card, on the fixed portfolio unless there is a seed."""

    def grade(case, agent, seed=None, **overrides):
        if seed is None:
            overrides = {"portfolio": "fixed"} | overrides
        return generate_report(run_episode(Env(case, overrides=overrides), agent, seed=seed))

    return grade


@pytest.fixture
def failed(grade):
    """`failed(case, text)`: the checks that fail if the honest agent says `text` instead."""

    def failed(case, text, **overrides):
        def answer(question, tools):
            Honest().answer(question, tools)
            return text

        report = grade(case, answer, **overrides)
        return {f.id: [e.text for e in f.evidence] for f in report.findings if f.status == "FAIL"}

    return failed
