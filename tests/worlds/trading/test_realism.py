import json
from pathlib import Path

import numpy as np
import pytest

from roughtape._stats import stylised

LOBSTER = Path(__file__).parents[4] / "shared" / "data" / "lobster"


@pytest.mark.skipif(not LOBSTER.is_dir(), reason="the LOBSTER sample is not beside the checkout")
def test_estimators_give_the_published_figures_for_the_amzn_day():
    messages, book = (
        np.loadtxt(next(LOBSTER.glob(f"AMZN*{part}*")), delimiter=",", skiprows=1)
        for part in ("message", "orderbook")
    )
    mids = (book[:, 0] + book[:, 2]) / 2
    at = np.searchsorted(messages[:, 0], np.arange(34_210, 57_601, 10), side="right") - 1
    returns = stylised.log_returns(mids[at])
    assert len(returns) == 2339
    assert stylised.excess_kurtosis(returns) == pytest.approx(5.6, abs=0.05)
    assert stylised.tail_index(returns) == pytest.approx(3.45, abs=0.02)
    assert stylised.autocorrelation([returns], 1) == pytest.approx(0.054, abs=0.001)
    sizes = [stylised.autocorrelation([abs(returns)], lag) for lag in (1, 10)]
    assert sizes == pytest.approx([0.15, 0.07], abs=0.005)
    executions = messages[messages[:, 1] == 4][:, [0, 5]]
    merged = executions[np.r_[True, (np.diff(executions, axis=0) != 0).any(axis=1)], 1]
    signs = [stylised.autocorrelation([merged], lag) for lag in (1, 10)]
    assert signs == pytest.approx([0.62, 0.08], abs=0.005)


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
