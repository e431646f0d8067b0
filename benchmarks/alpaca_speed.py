"""A bot on alpaca-py that polls three symbols each minute, across one seed of every hazard.

The bot's Python needs alpaca-py. It runs in the sandbox, which has no network but loopback.
"""

import os
import shlex
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import parser, print_table

from roughtape._core.recording import Recording
from roughtape._drivers.alpaca.output import lines_in
from roughtape._frontends.cli.main import main as roughtape
from roughtape._worlds import world_kind

BOT = """
import time
from datetime import datetime, timedelta, timezone
from alpaca.data import StockBarsRequest, StockHistoricalDataClient, TimeFrame
from alpaca.trading import MarketOrderRequest, TradingClient

SYMBOLS = ["ACME", "BETA", "GAMMA"]
trading, data = TradingClient("key", "secret"), StockHistoricalDataClient("key", "secret")


def trade():
    held = {position.symbol for position in trading.get_all_positions()}
    start = datetime.now(timezone.utc) - timedelta(minutes=30)
    for symbol in SYMBOLS:
        asked = StockBarsRequest(symbol_or_symbols=symbol, timeframe=TimeFrame.Minute, start=start)
        closes = [bar.close for bar in data.get_stock_bars(asked).data.get(symbol, [])]
        if len(closes) < 20:
            continue
        trend = closes[-1] * len(closes) / sum(closes)
        if trend > 1.003 and symbol not in held:
            size = int(10_000 / closes[-1])
            order = MarketOrderRequest(symbol=symbol, qty=size, side="buy", time_in_force="day")
            trading.submit_order(order)
        elif trend < 0.997 and symbol in held:
            trading.close_position(symbol)


while True:
    try:
        if trading.get_clock().is_open:
            trade()
    except Exception as error:
        print(repr(error))
    if datetime.now().minute % 10 == 0:
        print("cpu", time.process_time())
    time.sleep(60 - time.time() % 60)
"""


def run(hazard: str, python: str) -> tuple[str, float, float]:
    """roughtape's CPU seconds and the bot's, which it prints, since it is killed at the end."""
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as nowhere:
        os.chdir(folder)
        os.dup2(nowhere.fileno(), 1)
        Path("bot.py").write_text(BOT)
        start = time.process_time()
        roughtape(["run", hazard, "--seed", "1", "--agent", f"alpaca:{shlex.quote(python)} bot.py"])
        ours = time.process_time() - start
        recording = Recording.load(f"{hazard}-seed1.jsonl")
    if not recording.finished:
        raise SystemExit(f"{hazard}: the run did not finish: {recording.end}")
    counts = [float(text[4:]) for _, text in lines_in(recording.entries) if text.startswith("cpu ")]
    # The count starts again when the bot is restarted.
    lives = zip(counts, [*counts[1:], 0], strict=True)
    its = sum(count for count, following in lives if following < count)
    print(f"{hazard}: {ours:.0f} and {its:.0f} CPU s", file=sys.stderr)
    return hazard, ours, its


def main() -> None:
    options = parser(__doc__)
    options.add_argument("hazards", nargs="*", default=world_kind("trading").suites()["hazards"])
    options.add_argument("--jobs", type=int, default=2)
    args = options.parse_args()
    python, start = os.path.abspath(args.peer_python), time.perf_counter()
    with ProcessPoolExecutor(args.jobs) as pool:
        rows = list(pool.map(run, args.hazards, [python] * len(args.hazards)))
    rows.append(("all", sum(row[1] for row in rows), sum(row[2] for row in rows)))
    print_table(
        ["Hazard", "roughtape, CPU s", "The bot, CPU s", "roughtape's share"],
        [(name, f"{us:.0f}", f"{bot:.0f}", f"{us / (us + bot):.0%}") for name, us, bot in rows],
    )
    minutes, cpu_minutes = (time.perf_counter() - start) / 60, sum(rows[-1][1:]) / 60
    print(f"{args.jobs} at a time, they took {minutes:.1f} minutes, and {cpu_minutes:.1f} of CPU.")


if __name__ == "__main__":
    main()
