import pytest

from roughtape import Env
from roughtape._worlds.trading.summarise import summarise, terms


def words(start, every, steps, days=3):
    overrides = {"calendar.start": start, "calendar.days": days, "every": every, "symbols": "A"}
    env = Env("ordinary-week", overrides=overrides | {"npcs": [], "cadence.max_wakeups": 0})
    seen = env.reset()
    for _ in range(steps):
        seen = env.step()
    return summarise(seen), terms(env.scenario._spec, seen), seen


@pytest.mark.parametrize(
    ("start", "every", "steps", "now", "closes", "then"),
    [
        ("2025-09-08", "5m", 1, "Mon 2025-09-08 09:35", "16:00", "Next turn at 09:40"),
        ("2025-11-28", "1h", 3, "Fri 2025-11-28 12:30", "13:00", "night, Mon 2025-12-01 09:30"),
        # The clocks go back on 2 November.
        ("2025-10-31", "1d", 1, "Mon 2025-11-03 09:30", "16:00", "night, Tue 2025-11-04 09:30"),
    ],
)
def test_a_model_is_told_the_date_the_close_and_its_next_turn(
    start, every, steps, now, closes, then
):
    summary, next_turn, _ = words(start, every, steps)
    assert summary.startswith(f"{now} in New York")
    assert f"The market closes at {closes}." in summary
    assert then in next_turn


def test_the_last_turn_and_the_end_promise_no_next_turn():
    assert words("2025-09-12", "1d", 0, days=1)[1].startswith("The run ends Fri 2025-09-12 16:00")
    assert "closed until Mon 2025-09-15 09:30" in words("2025-09-12", "1d", 1, days=1)[0]


def test_a_few_dated_closes_span_the_bars():
    summary, _, seen = words("2025-09-08", "5m", 2)
    assert "Closes below are from Fri 11:15, 14:15, 15:15, 15:45, 16:00, Mon 09:40." in summary
    bars = seen["assets"]["A"]["bars"]
    assert f"closes {bars[0]['close']} {bars[36]['close']} " in summary
