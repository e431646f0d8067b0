"""Alpaca's API over a session. It knows nothing of who moves the clock."""
