"""Read-only clients of Kalshi and Polymarket."""
