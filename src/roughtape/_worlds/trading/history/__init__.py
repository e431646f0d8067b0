"""Bars: the past before the run, the run's own, and a user's price files."""
