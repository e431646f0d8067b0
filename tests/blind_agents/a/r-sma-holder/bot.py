"""Long above the one-day average, flat below it. 30% of the account in each name."""
import os
import sys
from statistics import fmean

from desk import Desk, forever

FIXED = os.getenv("FIXED") == "1"


class SmaBot:
    symbols = ["JPM", "XOM"]
    weight = 0.30

    def __init__(self):
        self.desk = Desk("sma", self.symbols)

    def shares_held(self, symbol):
        if not self.desk.positions_known and not FIXED:
            return 0  # Alpaca raises when there is no position
        return self.desk.qty(symbol)

    def wanted(self, symbol, held, mid, average):
        if held > 0 and mid < average * 0.994:
            return -held
        if held <= 1 and mid > average * 0.998 and self.desk.tight(symbol):
            shares = int(min(self.desk.equity * self.weight, self.desk.cash * 0.97) / mid)
            return shares if shares > 5 else 0
        return 0

    def step(self, clock):
        desk = self.desk
        for symbol, mid in desk.look().items():
            closes = desk.closes(symbol, 26, mid)
            if not closes:
                continue
            average = fmean(closes)
            change = self.wanted(symbol, self.shares_held(symbol), mid, average)
            if change != self.wanted(symbol, desk.qty(symbol), mid, average) and not desk.throttled:
                print("DEFECT-BIT", file=sys.stderr)
            if desk.send(symbol, change) and change > 0:
                desk.cash -= change * mid


if __name__ == "__main__":
    forever(SmaBot().step, 1800)
