"""Grading a bar recording."""
