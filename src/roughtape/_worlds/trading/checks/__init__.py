"""The checks of a trading run. Each is a pure function from a `TradingRun` to a finding."""
