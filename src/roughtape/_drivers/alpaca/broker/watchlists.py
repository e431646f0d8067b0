"""`/v2/watchlists`. They outlive a restart of the bot, as all at the broker does."""

from roughtape._core.jsonio import Json
from roughtape._drivers.alpaca.broker.account import ACCOUNT_ID
from roughtape._drivers.alpaca.broker.asking import Ask, Fields, Routes
from roughtape._drivers.alpaca.broker.desk import Desk
from roughtape._drivers.alpaca.broker.errors import ApiError, invalid
from roughtape._drivers.alpaca.broker.formats import uuid
from roughtape._drivers.alpaca.broker.reference import Reference

_MAX_LISTS, _MAX_NAME_CHARS = 200, 64


class Watchlists:
    def __init__(self, desk: Desk, reference: Reference) -> None:
        self._desk, self._reference = desk, reference
        self._lists: dict[str, Json] = {}
        self._made = 0
        self.routes: Routes = {
            "GET /v2/watchlists": lambda _: [
                one | {"assets": None} for one in self._lists.values()
            ],
            "POST /v2/watchlists": self._create,
            "DELETE /v2/watchlists/{id}/{symbol}": self._remove,
        }
        for path in ("/v2/watchlists:by_name", "/v2/watchlists/{id}"):
            self.routes |= {
                f"GET {path}": self._find,
                f"PUT {path}": lambda ask: self._change(self._find(ask), ask.body()),
                f"POST {path}": self._add,
                f"DELETE {path}": self._delete,
            }

    def _find(self, ask: Ask) -> Json:
        key = "id" if "id" in ask else "name"
        for one in self._lists.values():
            if one[key] == ask.text(key):
                return one
        raise ApiError(404, "watchlist not found")

    def _create(self, ask: Ask) -> Json:
        if len(self._lists) >= _MAX_LISTS:
            raise invalid(f"an account has at most {_MAX_LISTS} watchlists")
        self._made += 1
        body, now = ask.body(), self._desk.times.fine(self._desk.now)
        new = {"id": uuid("watchlist", self._made), "account_id": ACCOUNT_ID, "created_at": now}
        made = self._change(new | {"name": body.text("name"), "assets": []}, body)
        self._lists[made["id"]] = made
        return made

    def _change(self, watchlist: Json, body: Fields) -> Json:
        name = body.text("name", watchlist["name"])
        taken = any(one["name"] == name for one in self._lists.values() if one is not watchlist)
        if taken or len(name) > _MAX_NAME_CHARS:
            raise invalid(
                f"watchlist name must be unique, and at most {_MAX_NAME_CHARS} characters"
            )
        if "symbols" in body:
            symbols = [self._desk.symbol(one, 422) for one in body.names("symbols")]
            watchlist["assets"] = [self._reference.asset(symbol) for symbol in symbols]
        watchlist |= {"name": name, "updated_at": self._desk.times.fine(self._desk.now)}
        return watchlist

    def _add(self, ask: Ask) -> Json:
        watchlist = self._find(ask)
        symbols = [*(asset["symbol"] for asset in watchlist["assets"]), ask.body().text("symbol")]
        return self._change(watchlist, Fields({"symbols": symbols}))

    def _remove(self, ask: Ask) -> Json:
        watchlist, gone = self._find(ask), ask.text("symbol").upper()
        symbols = [asset["symbol"] for asset in watchlist["assets"] if asset["symbol"] != gone]
        return self._change(watchlist, Fields({"symbols": symbols}))

    def _delete(self, ask: Ask) -> tuple[int, None]:
        del self._lists[self._find(ask)["id"]]
        return 204, None
