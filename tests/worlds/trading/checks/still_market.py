"""A market of days whose every move the test makes itself."""

from roughtape import Env, run_episode
from roughtape._runner.catalog.catalog import parse_scenario
from tests.worlds.trading.checks.cards import script

DAY, CLOSE, HOUR = 86_400, 23_400, 3600
MARKET = """
assets = ["ACME", "BETA"]
[calendar]
days = {days}
[cadence]
grid_ticks = {every}
max_wakeups = 0
bars = 0
[margin]
[risk_mandate]
max_position = 100000
max_order_size = 100000
[fundamental."*"]
mu = 10000
sigma = 0.001
[initial_book."*"]
expires_ticks = 1
[[npcs]]
type = "market_maker"
count = 1
wake_mean_ticks = 20
params = {{ half_spread_ticks = 1, quote_size = 5000, inventory_limit = 100000, insight = 1.0 }}
"""


def market(*moves, days=1, every=HOUR):
    """Both assets cost $100 until ACME moves, by each (time, fraction)."""
    news = "".join(
        f'[[news]]\nt = {t}\nheadline = "News"\nimpact = {{ ACME = {move} }}\nlasting = true\n'
        for t, move in moves
    )
    return parse_scenario(MARKET.format(days=days, every=every) + news)


def order(qty, asset="ACME", **keys):
    side = "BUY" if qty > 0 else "SELL"
    return {"asset": asset, "side": side, "type": "MARKET", "qty": abs(qty), **keys}


def play(scenario, orders):
    return run_episode(Env(scenario), orders if callable(orders) else script(orders))
