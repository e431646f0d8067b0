"""Agents in another process, spoken to in JSON Lines."""
