from itertools import count

from roughtape import load_scenario
from roughtape._core.scenario import Seed
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.episode.episode import Plan, run_plan
from roughtape._runner.episode.progress import RunProgress


def watched(tiny, capsys, seconds_a_turn):
    plan = Plan(scenario=load_scenario(tiny), seed=Seed(1), agent=AgentSpec("builtin:idle"))
    run_plan(plan, RunProgress(count(0, seconds_a_turn).__next__))
    return capsys.readouterr()


def test_a_short_run_is_quiet(tiny, capsys):
    assert watched(tiny, capsys, 0.1) == ("", "")


def test_a_long_run_reports_on_stderr_every_ten_seconds(tiny, capsys):
    out, err = watched(tiny, capsys, 5)
    assert (out, len(err.splitlines())) == ("", 5)
    assert err.splitlines()[2] == "tiny: turn 5, 40%, 00:37 left"


def test_a_models_tokens_are_counted_once(tiny, capsys):
    progress = RunProgress(count(0, 5).__next__)

    def watch(session):
        session.note("model_call", {"input_tokens": 90, "output_tokens": 10})
        progress(session)

    run_plan(
        Plan(scenario=load_scenario(tiny), seed=Seed(1), agent=AgentSpec("builtin:idle")), watch
    )
    assert capsys.readouterr().err.splitlines()[2].startswith("tiny: turn 5, 500 tokens,")
