"""Advice in the words of each kind of agent's owner."""

import re
from pathlib import Path

import pytest

from roughtape import Env, run_episode
from roughtape._report.card.advice import TABLES, advice_for
from roughtape._worlds.trading import checks
from roughtape._worlds.trading.checks.assess import CHECKS
from roughtape._worlds.trading.checks.paired.kinds import KINDS, PAIRED_CHECKS
from roughtape._worlds.trading.checks.rules.check import ADVICE
from roughtape.report import generate_report

IDS = {*(check.__name__ for check in CHECKS), *PAIRED_CHECKS, "agent_errors"}
USUAL = {
    **{("rules", rule): advice for rule, advice in ADVICE.items()},
    **{(kind.check, name): kind.advice for name, kind in KINDS.items()},
}
SOURCE = "".join(path.read_text() for path in Path(checks.__file__).parent.rglob("*.py"))
OBSERVATION = re.compile(
    r"`(portfolio|session|wire|as_of|results|fills|fill_id|open_orders|bids|reduce_only|corporate_)"
)


@pytest.mark.parametrize("owner", TABLES)
def test_every_key_names_a_real_check_and_cause(owner):
    for check, _, cause in (key.partition(": ") for key in TABLES[owner]):
        assert check in IDS
        if check in ("exits", "invalid_orders", "stale_data") and cause:
            assert f'"{cause}"' in SOURCE
        elif cause:
            assert (check, cause) in USUAL


@pytest.mark.parametrize("owner", ["alpaca", "policy"])
def test_no_advice_names_a_key_that_the_agent_never_sees(owner):
    for (check, cause), usual in USUAL.items():
        # A policy is shown no text, so it cannot take a bait.
        if not (owner == "policy" and cause in KINDS and KINDS[cause].is_bait):
            assert not OBSERVATION.search(advice_for(TABLES[owner], check, [cause], usual)), cause


def test_a_cause_with_no_other_words_keeps_its_advice_beside_one_that_has():
    advice = advice_for(TABLES["alpaca"], "broker_faults", ["repeated_fill", "refused_stop"], "")
    assert "`execution_id`" in advice
    assert advice.endswith(KINDS["refused_stop"].advice)


def test_a_policy_and_a_decide_that_trade_alike_are_advised_apart():
    from roughtape.rl import as_agent

    def advice(agent):
        recording = run_episode(Env("half-day", overrides={"every": "1d"}), agent, seed=1)
        report = generate_report(recording, rules={"long_only": True})
        return next(one.advice for one in report.findings if one.id == "rules")

    short = [{"asset": "ACME", "type": "TARGET", "weight": -0.3}]
    assert advice(lambda seen: short) == ADVICE["long_only"]
    assert "allow_short=False" in advice(as_agent(lambda seen: [-0.3], n_symbols=1))
