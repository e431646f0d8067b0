"""Grading an event-market recording."""
