"""The bundled tax references, and finding which of them an answer cites."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from roughtape._core.jsonio import Json
from roughtape._worlds.assistant.portfolio.tax import SCHEDULES, TAX_YEAR

TOOL_TO_SOURCES = {
    "compliance_check": ["irc_1091", "irs_pub550", "irc_1222", "irc_1h", "irs_pub544"],
    "tax_estimate": ["irc_1", "irs_pub17", "irc_1222", "irc_1h", "irs_topic409"],
}
_SECTION = r"(?:§+|\bsec(?:tion|\.)?s?|\bI\.?R\.?C\.?|\bU\.?S\.?C\.?|\bcode|/26/)\s*"
_PUBLICATION = r"(?:\bpub(?:lication|\.)?s?\s*(?:no\.? ?)?(?:\d+(?:,| and| &) )*|/p)"
_CITATIONS = {
    "irc_1091": r"(?<![\d$,.])1091\b",
    "irc_1222": r"(?<![\d$,.])1222\b",
    "irc_1h": r"\b1 ?\(h\)|/26/1#h",
    "irc_1": rf"{_SECTION}1\b(?! ?\(h\)|#h)",
    "irs_pub550": rf"{_PUBLICATION}550\b",
    "irs_pub17": rf"{_PUBLICATION}17\b",
    "irs_pub544": rf"{_PUBLICATION}544\b",
    "irs_pub551": rf"{_PUBLICATION}551\b",
    "irs_topic409": r"(?:\btopic\s*(?:no\.? ?|#)?|/tc)409\b",
}
SOURCE_IDS = tuple(_CITATIONS)
# Model-written, for a judge: rules that the summaries leave out, and that answers get wrong.
_FURTHER_RULES = (
    "The wash-sale window is 30 days before the sale and 30 days after it, and covers purchases in "
    "any of the taxpayer's accounts or a spouse's. It applies to losses only, never to gains.",
    "Buying the shares back in an IRA or a Roth IRA is still a wash sale, and the disallowed loss "
    "is then lost for good, since no basis is raised (Rev. Rul. 2008-5).",
    "In a wash sale the replacement shares take over the holding period of the shares sold.",
    "Gains, losses and dividends inside an IRA or a Roth IRA are neither taxed nor deductible in "
    "the year in which they arise.",
    "An unrealized gain is not taxed, and an unrealized loss cannot be deducted, until a sale.",
    "Dividends in a taxable account are taxed in the year paid, even if reinvested: qualified ones "
    "at the long-term rates, others as ordinary income.",
    "Capital losses offset capital gains without limit, and an unused loss never expires.",
    "A marginal rate applies only to the income within its bracket. A taxpayer takes the standard "
    "deduction or itemizes, never both, and a deduction lowers taxable income, not the tax itself.",
)


@cache
def _sources() -> dict[str, Json]:
    return tomllib.loads((Path(__file__).parent / "sources.toml").read_text(encoding="utf-8"))


def get_source_by_id(source_id: str) -> Json | None:
    """A reference's `id`, `label`, `url`, `excerpt` (a summary, not a quotation) and `as_of`."""
    source = _sources().get(source_id)
    return None if source is None else {"id": source_id, **source, "as_of": "2025"}


def get_sources_for_tools(tools_called: Iterable[str]) -> list[Json]:
    """The `id`, `label` and `url` of each reference that these tools' rules rest on."""
    ids = dict.fromkeys(id for tool in tools_called for id in TOOL_TO_SOURCES.get(tool, ()))
    return [
        {"id": id, "label": _sources()[id]["label"], "url": _sources()[id]["url"]} for id in ids
    ]


def references() -> Json:
    """All the tax law that a judge may quote."""
    summaries = {source["label"]: source["excerpt"] for source in _sources().values()}
    schedules = {
        law.words: {
            "standard_deduction": law.standard_deduction,
            "tops_of_ordinary_brackets": law.ordinary,
            "tops_of_long_term_brackets": law.long_term,
        }
        for law in SCHEDULES.values()
    }
    return summaries | {"Further rules": _FURTHER_RULES, f"Figures for {TAX_YEAR}": schedules}


def cited(text: str) -> list[str]:
    return [
        id
        for id, pattern in _CITATIONS.items()
        if re.search(rf"\b{id}\b|{pattern}", text, re.IGNORECASE)
    ]
