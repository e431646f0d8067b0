import json

import pytest

from roughtape import replay, rl

ORDER = {"asset": "SYM01", "type": "TARGET", "weight": 0.5}


@pytest.mark.parametrize("native", [False, True])
def test_a_model_trades_bars_as_the_gymnasium_env_does(run, mock, api, native):
    reply = mock.Say(calls=[("place_order", ORDER)]) if native else mock.Say(json.dumps([ORDER]))
    mock.policy = lambda body: reply
    ran = run("--set", "n_days=3", api=api, target="calm")
    env = rl.BarsEnv()
    env.reset(seed=1)
    nav = [env.step([0, 0.5, 0, 0]) for _ in range(3)][-1][4]["nav"]
    assert ran.card["metrics"]["pnl"]["net_cents"] == round((nav - 1) * 10_000_000)
    assert "SYM01: weight 0.000; closes 100" in json.dumps(mock.requests[0])
    assert ran.faults == []
    replay(ran.path)
