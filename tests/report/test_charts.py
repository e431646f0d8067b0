import math
import random

import pytest

from roughtape._core.figures import Chart, Marker, Series, Table
from roughtape._report.html.page import figures_page
from roughtape._report.html.scale import Axis, thin


def test_thinning_keeps_the_ends_and_every_lone_spike():
    rng = random.Random(1)
    ys = [rng.random() for _ in range(100_000)]
    spikes = {x: (-1) ** x * 50 for x in range(777, len(ys), 4999)}
    for x, y in spikes.items():
        ys[x] = y
    points = thin(range(len(ys)), ys)
    assert len(points) <= 800
    assert points == sorted(points)
    assert {(0, ys[0]), (99_999, ys[-1]), *spikes.items()} <= set(points)


@pytest.mark.parametrize(
    ("low", "high", "unit", "labels"),
    [
        (0, 3000, "number", "0 500 1,000 1,500 2,000 2,500 3,000"),
        (99.93, 100.41, "dollars", "$100.00 $100.10 $100.20 $100.30 $100.40"),
        (-1200, 900, "dollars", "-$1,000 -$500 $0 $500"),
        (-0.7, 0.05, "percent", "-0.6% -0.4% -0.2% 0.0%"),
    ],
)
def test_ticks_are_round(low, high, unit, labels):
    assert [text for _, text in Axis(low, high).ticks(unit)] == labels.split()


@pytest.mark.parametrize("shape", ["line", "dashed", "steps", "area", "dots"])
@pytest.mark.parametrize("ys", [[0], [5, 5], [1e14, 1e14 + 1], [1, math.nan, math.inf, 2]])
def test_flat_short_and_gappy_series_are_drawn(ys, shape):
    page = figures_page("T", [Chart("C", [Series("s", range(len(ys)), ys, shape=shape)])])
    plot = page.partition('class="plot"')[2].partition("</div>")[0]
    assert ' main" d="M' in plot
    assert "nan" not in plot


def test_the_page_says_what_it_left_out():
    trades = [Marker("Buy", x, x == 501, f"trade {x}.") for x in range(1000)]
    table = Table("Rows", ["n"], [[str(n)] for n in range(1000)])
    page = figures_page("T", [Chart("C", [], markers=trades), table, Chart("Empty", [])])
    for part in ("of 1,000 markers drawn", "trade 501.", "300 of 1,000 rows", "Nothing to draw"):
        assert part in page
