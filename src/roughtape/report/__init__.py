"""Cards: a recording's findings and verdict, as text, JSON and HTML."""

from roughtape.report._card import Report, generate_report

__all__ = ["Report", "generate_report"]
