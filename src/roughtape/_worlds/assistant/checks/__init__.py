"""Grading a conversation."""
