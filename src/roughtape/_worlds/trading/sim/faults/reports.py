"""What a flaky broker tells of the account: fills twice or late, and failed or stale lookups."""

from typing import Any

from roughtape._worlds.trading import schema
from roughtape._worlds.trading.sim.faults.spells import Spell
from roughtape._worlds.trading.sim.faults.target import Target


class Reports:
    """The account itself is never wrong, and every fill is told in the end."""

    def __init__(self, target: Target) -> None:
        self._target = target
        # The fills of the latest order to have any, as they were told.
        self.last_fills: list[schema.Fill] = []
        # The true positions and average entries as the last turn opened.
        self.before = self._holdings()
        self._late: list[tuple[int, schema.Fill]] = []
        self._failed_until = 0
        self._hidden: dict[int, int] = {}
        self._stale: dict[str, tuple[int, Any]] = {}

    def strike(self, spell: Spell, fills: list[schema.Fill]) -> None:
        """`fills` are those about to be told, and are changed in place."""
        record = self._target.record
        if spell.kind == "failed_lookup":
            self._failed_until = spell.until
            record(spell)
        elif spell.kind == "hidden_order":
            order_id = self.working()[spell.asset][0]
            self._hidden[order_id] = spell.until
            record(spell, order_id=order_id)
        elif spell.kind == "stale_positions":
            self._stale[spell.asset] = spell.until, self.before
            record(spell, qty=self.before["positions"][spell.asset])
        elif spell.kind == "late_fill":
            late = [fill for fill in fills if fill["asset"] == spell.asset]
            fills[:] = [fill for fill in fills if fill["asset"] != spell.asset]
            self._late += [(spell.until, fill) for fill in late]
            record(spell, order_id=late[0]["order_id"], fill_ids=_ids(late))
        else:
            fills[:0] = again = self.last_fills
            record(spell, order_id=again[0]["order_id"], fill_ids=_ids(again))

    def working(self) -> dict[str, tuple[int, int]]:
        """For each asset that has any, the newest open order's id and value."""
        found = {}
        for ticket in self._target.blotter.working.values():
            order = ticket.listed()
            left = order["qty"] - order["filled"]
            found[order["asset"]] = order["id"], round(left * self._target.mark(order["asset"]))
        return found

    def tell(self, fills: list[schema.Fill], now: int, *, done: bool) -> list[schema.Fill]:
        """These fills, after the late ones whose time has come."""
        self.before = self._holdings()
        if fills:
            self.last_fills = [one for one in fills if one["order_id"] == fills[-1]["order_id"]]
        due = [fill for time, fill in self._late if time <= now or done]
        self._late = [(time, fill) for time, fill in self._late if time > now and not done]
        return due + fills

    def alter(self, portfolio: Any, now: int) -> None:
        """Make a true portfolio what a lookup gives now."""
        portfolio["open_orders"] = [
            order for order in portfolio["open_orders"] if self._hidden.get(order["id"], 0) <= now
        ]
        for asset, (until, then) in self._stale.items():
            for key in filter(portfolio.__contains__, then) if now < until else ():
                table = portfolio[key] | {asset: then[key].get(asset)}
                portfolio[key] = {name: one for name, one in table.items() if one is not None}
        if now < self._failed_until:
            portfolio["positions"] = None

    def _holdings(self) -> dict[str, dict[str, Any]]:
        account = self._target.blotter.account
        entries = dict(account.average_entry_ticks)
        return {"positions": dict(account.positions()), "average_entry_tick": entries}


def _ids(fills: list[Any]) -> list[int]:
    return [fill["fill_id"] for fill in fills if "fill_id" in fill]
