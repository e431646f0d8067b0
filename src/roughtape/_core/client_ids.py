"""How a broker knows an order again: by its client id on a retry, and by either id on a cancel."""

from typing import Generic, TypeVar

from roughtape._core import orders
from roughtape._core.jsonio import Json
from roughtape._core.tools import Refusal

Taken = TypeVar("Taken")


class ClientIds(Generic[Taken]):
    """What each client id asked for, and what the broker made of it. An id lasts the whole run.

    Only an order that was taken is kept, so a refused one leaves its id free. `other` ends the
    refusal of a reused id, whose words are in each world's recordings.
    """

    def __init__(self, other: str) -> None:
        self._other = other
        self._orders: dict[str, tuple[object, Taken]] = {}

    def keep(self, client_id: str, asked: object, taken: Taken) -> None:
        self._orders[client_id] = asked, taken

    def find(self, client_id: str | None) -> Taken | None:
        return self._orders[client_id][1] if client_id in self._orders else None

    def retried(self, client_id: str, asked: object) -> Taken | None:
        """The order that this one repeats, which is not to be placed again. None if it is new."""
        first, taken = self._orders.get(client_id, (asked, None))
        if asked != first:
            message = f"client_order_id {orders.shown(client_id)} already names {self._other}."
            raise Refusal("client_order_id_reused", message)
        return taken


def order_to_cancel(cancel: Json, client_id: str | None, lowest_id: int) -> int | None:
    """A cancel's `order_id`, which outranks its client id. None if it gives only the latter."""
    if client_id is not None and "order_id" not in cancel:
        return None
    return orders.whole_number(cancel, "order_id", lowest_id, 2**62, "unknown_order")
