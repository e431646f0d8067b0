from roughtape import replay


def test_a_model_gets_bars_as_a_table_of_bounded_length(run, mock):
    asked = {"asset": "AAPL", "timeframe": "1Min"}
    mock.script = [mock.Say(calls=[("get_bars", asked | {"limit": n}) for n in (3, 500)])]
    flags = ("--symbols", "AAPL", "--set", "cadence.horizon_ticks=300", "--seed", "1")
    ran = run(*flags, target="ordinary-week")
    assert "Mon 2025-09-08 09:30 in New York" in mock.requests[0]["messages"][-1]["content"]
    few, many = (message["content"].splitlines() for message in mock.requests[1]["messages"][-2:])
    assert few[0] == "sim_time,open,high,low,close,volume"
    assert [row.split(",")[0] for row in few[1:]] == ["-235920", "-235860", "-235800"]
    assert (many[0], len(many), many[-3:]) == ("The latest 400 of 500:", 402, few[1:])
    replay(ran.path)
