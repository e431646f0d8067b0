"""Cards: a recording's findings and verdict, as text, JSON and HTML."""

from roughtape._core.errors import ReportError
from roughtape._report.card.card import Report, generate_report

__all__ = ["Report", "ReportError", "generate_report"]
