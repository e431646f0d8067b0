import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy

from roughtape import InvalidArgument, stats
from roughtape._stats.student import two_sided_p
from roughtape.stats import score_run

VECTORS = json.loads((Path(__file__).parent / "score_vectors.json").read_text())


def normal(seed, shape, mean=0.0):
    return np.random.default_rng(seed).normal(mean, 0.01, shape)


def naive_dsr(values, bar):
    sharpe = values.mean() / values.std(ddof=1)
    skew, kurtosis = scipy.skew(values), scipy.kurtosis(values, fisher=False)
    variance = 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2
    return scipy.norm.cdf((sharpe - bar) * math.sqrt((len(values) - 1) / variance))


@pytest.mark.parametrize("case", VECTORS["cases"], ids=lambda case: case["id"])
def test_matches_the_vectors(case):
    score = score_run(case["returns"], case["n_trials"], case["periods_per_year"])
    names = {"sharpe": "sharpe_per_period", "deflation_bar_per_period": "bar_per_period"}
    for key in ("psr", "deflated_sharpe", "skew", "kurtosis", *names):
        assert score[key] == pytest.approx(case[names.get(key, key)], abs=1e-9)
    assert json.loads(json.dumps(score, allow_nan=False)) == score


@pytest.mark.parametrize(
    ("trials", "skew", "kurtosis", "published"),
    [(100, -3, 10, 0.9004), (46, -3, 10, 0.9505), (88, 0, 3, 0.9505)],
)
def test_matches_the_example_of_2014(trials, skew, kurtosis, published):
    bar = stats.deflation_bar(trials, math.sqrt(0.5 / 250))
    score = stats.probabilistic_sharpe(
        2.5 / math.sqrt(250), 1250, skew=skew, kurtosis=kurtosis, benchmark=bar
    )
    assert round(score, 4) == published


def test_the_prior_and_the_spread_are_options_and_are_reported():
    score = score_run(normal(1, 99), 100, 250, prior_trials=0, trials_sr_std=math.sqrt(0.5))
    assert round(score["deflation_bar_per_period"], 4) == 0.1132
    assert (score["prior_trials"], score["effective_n_trials"]) == (0, 100)
    assert score["trials_sr_std_annualized"] == math.sqrt(0.5)
    alone = score_run(normal(1, 99), prior_trials=0)
    assert alone["deflated_sharpe"] == alone["psr"]


def test_plain_measures_by_hand():
    score = score_run([-0.1, -0.1, 0.5, 0.1])
    assert score["max_drawdown"] == pytest.approx(0.19)
    assert score["sortino"] == pytest.approx(0.1 / math.sqrt(0.02 / 4))
    assert (score["rolling_windows"], score["rolling_min_sharpe"]) == (0, None)
    assert score_run([0.01, 0.02, 0.03, 0.04])["sortino"] is None


def test_rolling_sharpe_matches_pandas_and_skips_flat_windows():
    values = pd.Series(normal(2, 60))
    expected = (values.rolling(21).mean() / values.rolling(21).std()).dropna()
    assert stats.rolling_sharpe(values) == pytest.approx(list(expected))
    assert score_run(values)["rolling_min_sharpe"] == pytest.approx(expected.min())
    assert stats.rolling_sharpe([0.1, 0.1, 0.3], window=2) == [None, pytest.approx(2**0.5)]


def test_the_bootstrap_matches_one_that_copies_each_resample():
    noise, dice = normal(3, 121), np.random.default_rng(4)
    values = noise[1:] + 0.6 * noise[:-1] + 0.0025
    score = score_run(values, n_boot=20_000)
    index = dice.integers(120, size=(20_000, 120))
    for step in range(1, 120):
        goes_on = dice.random(20_000) > 0.1
        index[goes_on, step] = (index[goes_on, step - 1] + 1) % 120
    p = np.mean(values[index].mean(axis=1) >= 2 * values.mean())
    assert 0.01 < p < 0.4
    assert score["bootstrap_p"] == pytest.approx(p, abs=0.01)
    scores = [naive_dsr(values[row], score["deflation_bar_per_period"]) for row in index[:1500]]
    interval = [score["dsr_ci_low"], score["dsr_ci_high"]]
    assert interval == pytest.approx(np.quantile(scores, [0.05, 0.95]), abs=0.04)


@pytest.mark.parametrize(
    ("returns", "reason"),
    [
        ([], "at least 4"),
        ([0.01, 0.02], "at least 4"),
        ([0.01] * 50, "constant"),
        ([0.0] * 50, "constant"),
        (normal(5, 252, 0.01) * 1e-10, "rounding noise"),
        (np.diff(np.log(np.round(10_000 * 1.0002 ** np.arange(252), 2))), "rounding noise"),
        ([0.01, 0.02, math.nan, 0.0], "observation 2 must be finite"),
        ([0.01, None, 0.02, 0.0], "observation 1 must be finite"),
        ([math.inf, 0.02, 0.01, 0.0], "observation 0 must be finite"),
        ([1e200, -1e200, 1e200, 0.0], "too large"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_what_cannot_be_scored_is_null_with_a_reason(returns, reason):
    score = score_run(returns)
    assert reason in score["deflation_error"]
    assert reason in score["bootstrap_error"]
    for key in ("psr", "deflated_sharpe", "sharpe", "bootstrap_p", "composite", "dsr_ci_low"):
        assert score[key] is None
    assert score["rank_eligible"] is score["passed_k"] is False
    json.dumps(score, allow_nan=False)
    with pytest.raises(stats.KernelScoreUnavailable, match=reason):
        stats.kernel_psr(score)


def test_a_real_edge_is_eligible_but_not_a_short_or_ruined_one():
    good = normal(6, 252, 0.004)
    assert score_run(good)["composite"] == score_run(good)["deflated_sharpe"] > 0.95
    short = score_run([0.01, 0.02, 0.015, 0.012])
    assert (short["rank_eligible"], short["composite"], short["bootstrap_p"]) == (False, 0, 1 / 16)
    ruined = score_run([*normal(6, 2000, 0.05), -1.0])
    assert ruined["ineligible_reasons"] == ["a return of -100% or worse lost everything"]


def test_the_best_of_many_coin_flips_is_seldom_eligible():
    scores = []
    for seed in range(60):
        tries = normal(seed, (1000, 120))
        best = tries[(tries.mean(axis=1) / tries.std(axis=1)).argmax()]
        scores.append(score_run(best, 1000, n_boot=200))
    assert sum(score["deflated_sharpe"] >= 0.95 for score in scores) > 30
    assert sum(score["rank_eligible"] for score in scores) <= 7


def test_candidates_set_the_count_and_the_spread():
    tries = normal(7, (40, 252))
    score = score_run(tries[0], candidates=tries)
    sharpes = tries.mean(axis=1) / tries.std(axis=1, ddof=1)
    assert (score["effective_n_trials"], score["trials_sr_std_source"]) == (90, "measured")
    assert score["trials_sr_std"] == pytest.approx(sharpes.std(ddof=1))
    each = [naive_dsr(one, score["deflation_bar_per_period"]) for one in tries]
    assert score["selection_gap"] == pytest.approx(max(each) - np.median(each))
    assert score_run(tries[0], candidates=pd.DataFrame(tries.T)) == score
    alike = score_run(tries[0], candidates=[tries[0], tries[0]])
    assert alike["trials_sr_std_annualized"] == 0.5


def test_a_candidate_that_cannot_be_scored_blocks_the_ranking():
    good = normal(6, 252, 0.004)
    score = score_run(good, candidates=[good, [0.0] * 9])
    assert score["selection_error"].startswith("candidate 1: returns must not be constant")
    assert (score["selection_gap"], score["composite"], score["rank_eligible"]) == (
        None,
        None,
        False,
    )
    assert stats.is_kernel_score_unavailable(stats.kernel_score_or_unavailable(score))


def test_every_run_must_pass():
    good = list(normal(8, (4, 252), 0.004))
    assert stats.score_runs(good)["rank_eligible"]
    score = stats.score_runs([*good, [0.0] * 252])
    assert score["deflated_sharpe"] > 0.95
    assert (score["runs_passed"], score["passed_k"], score["rank_eligible"]) == (4, False, False)
    assert stats.pass_k(3, 4, 2) == 0.5


def test_the_kernel_helpers_carry_the_reason():
    cell = stats.kernel_score_or_unavailable({"psr": 0.9, "b_error": "y", "a_error": "x"}, "psr")
    assert cell == "unavailable_scoring_kernel_error: a_error: x; b_error: y"
    assert stats.kernel_score_difference(0.75, 0.25) == 0.5
    assert (
        stats.kernel_score_difference(0.75, cell)
        == stats.kernel_score_difference(cell, "z")
        == cell
    )
    assert stats.kernel_errors({"deflation_error": None, "psr": 1}) == {}
    assert stats.kernel_deflated_sharpe({"deflated_sharpe": 0}) == 0.0
    for value in (None, True, math.nan, "0.9"):
        cell = stats.kernel_score_or_unavailable({"deflated_sharpe": value})
        assert cell.startswith("unavailable_scoring_kernel_value")


@pytest.mark.parametrize(
    "options",
    [
        {"n_trials": -1},
        {"n_trials": 1.5},
        {"periods_per_year": 0},
        {"periods_per_year": math.nan},
        {"trials_sr_std": -1},
        {"n_boot": 0},
        {"returns": "0.1"},
        {"returns": [[0.1, 0.2], [0.3, 0.4]]},
        {"returns": ["a"]},
        {"returns": 5},
        {"candidates": [0.1, 0.2]},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(InvalidArgument, match=next(iter(options))):
        score_run(**{"returns": [0.1, 0.2, 0.0, -0.1]} | options)


def test_the_seed_interval_matches_one_that_copies_each_resample():
    seeds = normal(9, (12, 40), 0.001)
    found = stats.deflated_sharpe_ci(seeds, 5)
    bar = stats.deflation_bar(55, 0.5 / math.sqrt(252))
    assert found["point"] == pytest.approx(naive_dsr(seeds.ravel(), bar))
    picks = np.random.default_rng(1).integers(12, size=(1500, 12))
    expected = np.quantile([naive_dsr(seeds[pick].ravel(), bar) for pick in picks], [0.025, 0.975])
    assert [found["lo"], found["hi"]] == pytest.approx(expected, abs=0.04)


def test_two_saturated_scores_are_still_told_apart():
    a, b = normal(10, (8, 120), 0.021), normal(11, (8, 120), 0.009)
    found = stats.paired_dsr_diff(a, b)
    assert (found["point_diff"], found["verdict"]) == (0, "a_better")
    assert stats.paired_dsr_diff(b, a)["verdict"] == "b_better"
    for same in (a, 3 * a):
        assert stats.paired_dsr_diff(a, same)["p_value"] == 1


def test_pairing_finds_a_small_edge_under_shared_noise():
    a = dict(enumerate(normal(12, (10, 100))))
    b = {seed: a[seed] - 0.0002 + normal(seed, 100) / 50 for seed in reversed(a)}
    assert stats.paired_dsr_diff(a, b)["verdict"] == "a_better"


@pytest.mark.parametrize("seeds", [2, 5, 20])
def test_equal_agents_are_seldom_called_different(seeds):
    pairs = normal(seeds, (400, 2, seeds, 40), 0.001)
    assert (
        np.mean([stats.paired_dsr_diff(a, b, n_boot=200)["significant"] for a, b in pairs]) < 0.08
    )


def test_seeds_that_cannot_be_scored_raise_with_the_reason():
    seeds = normal(13, (3, 40))
    with pytest.raises(stats.KernelScoreUnavailable, match="at least 2 seeds"):
        stats.deflated_sharpe_ci(seeds[:1])
    with pytest.raises(ValueError, match=r"b_per_seed_returns.*constant") as raised:
        stats.paired_dsr_diff(seeds, 0 * seeds)
    assert list(raised.value.errors) == ["deflation_error"]
    with pytest.raises(InvalidArgument, match="A has 3 seeds and B has 2"):
        stats.paired_dsr_diff(seeds, seeds[:2])


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 9, 30, 999])
def test_student_tails_match_scipy(degrees):
    for t in (0, 0.3, -2.1, 12):
        assert two_sided_p(t, degrees) == pytest.approx(2 * scipy.t.sf(abs(t), degrees), abs=1e-12)


def test_numpy_loads_only_for_what_needs_it():
    code = (
        "import sys; from roughtape.stats import pass_k, kernel_psr; print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


NOISE = normal(0, 252, 0.001)
EQUITY = np.cumprod(1 + NOISE)


@pytest.mark.parametrize("values", [100 * EQUITY, EQUITY, 1 + 2 * NOISE])
def test_equity_given_as_returns_has_no_score(values):
    score = stats.score_run(values)
    assert score["deflated_sharpe"] is None and "give simple returns" in score["deflation_error"]


def test_a_running_total_is_not_ranked():
    score = stats.score_run(np.cumsum(NOISE))
    assert score["deflated_sharpe"] > 0.95
    assert (
        len(score["ineligible_reasons"]) == 1 and "running total" in score["ineligible_reasons"][0]
    )


def test_repeating_a_run_does_not_make_it_eligible():
    score = stats.score_runs([NOISE] * 100)
    assert score["deflated_sharpe"] > 0.95
    assert score["ineligible_reasons"] == [
        "two runs are the same, and a repeat is no more evidence"
    ]
