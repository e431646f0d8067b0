"""Drivers: the ways in which an agent is connected to a session."""
