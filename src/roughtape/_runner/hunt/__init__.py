"""Searching for a small market in which an agent fails."""
