"""The card as a page."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roughtape.report._card import Report


def card_html(report: "Report") -> str:
    return f'<!doctype html><meta charset="utf-8"><pre>{escape(report.to_text())}</pre>\n'
