"""The wire as Alpaca's news."""

import html
import re

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.asking import Ask, Routes, page_token
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._worlds.trading.checks.shown import NEWS
from roughtape._worlds.trading.schema import Headline

_WORD = re.compile(r"[A-Z][A-Z0-9]*(?:[.-][A-Z0-9]+)*\b")
_IN_BRACKETS = re.compile(r"\(([A-Z][A-Z0-9.-]{0,11})\)")


class News:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.items: list[tuple[int, Json]] = []
        self.routes: Routes = {"GET /v1beta1/news": self._list}

    def add(self, item: Headline) -> None:
        """It is tagged from its words alone, and with every symbol if it names none."""
        text, listed = item["headline"], self._desk.asset_ids
        named = [word for word in _WORD.findall(text) if word in listed] + _IN_BRACKETS.findall(
            text
        )
        number, time = len(self.items) + 1, self._desk.times.whole(item["sim_time"])
        article = {
            "id": number,
            "headline": text,
            "summary": text,
            "content": f"<p>{html.escape(text)}</p>",
            "author": item["source"],
            "source": item["source"],
            "created_at": time,
            "updated_at": time,
            "url": f"https://news.invalid/{number}",
            "images": [],
            "symbols": list(dict.fromkeys(named or listed)),
        }
        self.items.append((item["sim_time"], article))

    def _list(self, ask: Ask) -> Json:
        desk, symbols = self._desk, set(ask.names("symbols"))
        desk.showing.asked_for(NEWS)
        for symbol in sorted(symbols - desk.asset_ids.keys()):
            desk.note_unknown(symbol)
        start, end = desk.time_in(ask, "start"), desk.time_in(ask, "end", end=True)
        sign = 1 if ask.choice("sort", ("asc", "desc"), "desc") == "asc" else -1
        resume, limit = ask.page(), ask.count("limit", 10, 50)
        found = [
            article
            for time, article in self.items[::sign]
            if (start is None or time >= start) and (end is None or time <= end)
            if not symbols or not symbols.isdisjoint(article["symbols"])
            if not resume or (article["id"] - resume[1]) * sign >= 0
        ]
        for article in found[:limit]:
            desk.showing.show_headline(self.items[article["id"] - 1][0], article["headline"])
        bare = {} if ask.flag("include_content") else {"content": ""}
        token = page_token("", found[limit]["id"]) if len(found) > limit else None
        return {"news": [article | bare for article in found[:limit]], "next_page_token": token}
