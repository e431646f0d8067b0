import json

import numpy as np
import pytest

from roughtape._stats import stylised
from roughtape._stats.tape import Tape, measure


def test_estimators_give_the_known_figures_of_known_laws():
    rng = np.random.default_rng(1)
    assert stylised.excess_kurtosis(rng.laplace(size=400_000)) == pytest.approx(3, abs=0.15)
    assert stylised.tail_index(1 + rng.pareto(3.5, 400_000)) == pytest.approx(3.5, abs=0.1)
    # Signs that flip one time in five have an autocorrelation of 0.6 to the power of the lag.
    signs = np.cumprod(np.where(rng.random(400_000) < 0.2, -1, 1))
    measured = [stylised.autocorrelation([signs], lag) for lag in (1, 3)]
    assert measured == pytest.approx([0.6, 0.216], abs=0.01)
    assert stylised.log_returns([1, np.e, 1]) == pytest.approx([1, -1])


def test_no_pair_spans_two_runs():
    assert stylised.autocorrelation([[1, 1], [-1, -1]], 1) == 0.5
    assert stylised.autocorrelation([[1, 1, -1, -1]], 1) == 0.25


def test_sideways_chop_has_every_figure_in_range(cli, tmp_path):
    result = cli("realism", "sideways-chop", "--json")
    figures = json.loads(result.out)
    assert (result.status, len(figures)) == (0, 10)
    assert [f["name"] for f in figures if not f["low"] <= f["value"] <= f["high"]] == []
    assert (tmp_path / "sideways-chop-realism.html").read_text().count("<figure>") == 6


def test_a_market_with_no_traders_has_no_figures_rather_than_zeros(cli, tiny):
    figures = json.loads(cli("realism", tiny, "--seeds", "1..2", "--json").out)
    assert [f["name"] for f in figures if f["value"] is not None] == ["Median spread, bp"]


def test_the_market_of_days_has_the_real_tapes_measures(cli, tmp_path):
    short = ("--seeds", "1..6", "--set", "calendar.days=1")
    figures = json.loads(cli("realism", "ordinary-week", *short, "--json").out)
    assert len(figures) == 17
    assert [f["name"] for f in figures if not f["in_range"]] == []
    assert "Through the first day" in (tmp_path / "ordinary-week-realism.html").read_text()


def test_tape_measures_on_a_tape_worked_out_by_hand():
    # The mid rises by a cent each fourth second, just after the bid outweighs the ask.
    seconds = np.arange(401.0)
    bids, sizes = 10_000 + seconds // 4, np.where(seconds % 4 == 3, 300.0, 100.0)
    trades = np.array([0.0, 0, 7, 9]), np.array([30.0, 100, 200, 250])
    seen = measure([Tape(bids, bids + 2, sizes, np.full(401, 100.0), *trades)])
    assert seen[:5] == pytest.approx((150, 0.5, 3 / 401, 0.75, 1), abs=1e-4)
    # Ten seconds hold two or three steps: a variance of 1/4, against ten times 3/16.
    assert seen.variance_ratio == pytest.approx(2 / 15, abs=0.001)
