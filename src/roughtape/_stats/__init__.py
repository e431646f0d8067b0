"""Scores, intervals and stylised facts."""
