"""What one order does to another: brackets, one-cancels-other groups and reduce-only sizes."""

from roughtape._worlds.trading.sim.blotter import Blotter
from roughtape._worlds.trading.sim.tickets import Bracket, Ticket
from roughtape._worlds.trading.sim.truth import CloseReason


def close(blotter: Blotter, ticket: Ticket, reason: CloseReason) -> None:
    """End an order, if it still works. An entry's legs shrink to what it has filled."""
    if ticket.working:
        blotter.close(ticket, reason)
        if ticket.bracket and ticket is ticket.bracket.entry:
            fit_legs(blotter, ticket.bracket)


def fit_legs(blotter: Blotter, bracket: Bracket) -> None:
    """Size each exit to what the entry has left open, and may yet open."""
    entry = bracket.entry
    open_micros = bracket.entered - bracket.exited + (entry.left if entry.working else 0)
    for leg in bracket.legs:
        if leg.working and not leg.triggered:
            if open_micros > 0 or (leg.filled and leg.filled == bracket.exited):
                blotter.resize(leg, leg.filled + max(0, open_micros))
            else:
                blotter.close(leg, "oco" if bracket.exited else "entry_ended")


def join_group(blotter: Blotter, ticket: Ticket) -> None:
    """A name can be used again later, but orders sent together are one group however they fare."""
    if name := ticket.request.oco:
        earlier = blotter.groups.get(name, ())
        members = [each for each in earlier if each.working or each.placed_at == ticket.placed_at]
        blotter.groups[name] = [*members, ticket]
        for member in members:
            together = member.placed_at == ticket.placed_at and not ticket.replaces
            if together and (member.filled or member.triggered):
                _give_way(blotter, ticket, member, member.filled)


def after_fills(blotter: Blotter, ticket: Ticket, micros: int) -> None:
    """Call it once the bracket's totals include every fill of the tick."""
    if ticket.bracket and ticket.parent_id is not None:
        close(blotter, ticket.bracket.entry, "oco")
        fit_legs(blotter, ticket.bracket)
    _clear_group(blotter, ticket, micros)


def after_trigger(blotter: Blotter, ticket: Ticket) -> None:
    if (bracket := ticket.bracket) and ticket.parent_id is not None:
        for other in (*bracket.legs, bracket.entry):
            if other is not ticket:
                close(blotter, other, "oco")
        blotter.resize(ticket, ticket.filled + bracket.entered - bracket.exited)
    _clear_group(blotter, ticket, 0)


def room(blotter: Blotter, ticket: Ticket) -> int:
    """How much of an order may trade now."""
    request, micros = ticket.request, ticket.left
    if request.reduce_only:
        micros = min(micros, blotter.account.reducible(request))
    if ticket.bracket and ticket.parent_id is not None:
        micros = min(micros, ticket.bracket.entered - ticket.bracket.exited)
    return max(0, micros)


def resting_rooms(blotter: Blotter, asset: str) -> dict[int, int]:
    """How much of each limit order may be in the book, where several can fill in one tick.

    In the order in which they would fill, reduce-only orders share what those ahead leave of the
    position. Of a group's orders on one side, only the first to fill is shown.
    """
    queue = [
        ticket
        for ticket in blotter.working.values()
        if ticket.request.asset == asset and ticket.status == "open"
        if ticket.request.rests and not ticket.awaits_trigger
    ]
    queue.sort(key=lambda t: (-t.request.sign * (t.request.price_tick or 0), t.request.reduce_only))
    rooms: dict[int, int] = {}
    ahead = {"BUY": 0, "SELL": 0}
    shown: set[tuple[str | None, str]] = set()
    for ticket in queue:
        request, micros = ticket.request, room(blotter, ticket)
        if request.reduce_only:
            micros = max(0, min(micros, blotter.account.reducible(request) - ahead[request.side]))
        if (request.oco, request.side) in shown:
            micros = 0
        elif request.oco and micros:
            shown.add((request.oco, request.side))
        rooms[ticket.id] = micros
        ahead[request.side] += micros
    return rooms


def has_nothing_to_reduce(blotter: Blotter, ticket: Ticket) -> bool:
    """It is reduce-only, with no position, and no working order that would open one for it."""
    request = ticket.request
    if not request.reduce_only or blotter.account.reducible(request):
        return False
    if ticket.bracket and ticket.parent_id is not None:
        return not ticket.bracket.entry.working
    return ticket.triggered or not blotter.account.may_open(request)


def _clear_group(blotter: Blotter, ticket: Ticket, micros: int) -> None:
    for other in blotter.groups.get(ticket.request.oco or "", ()):
        if other is not ticket:
            _give_way(blotter, other, ticket, micros)


def _give_way(blotter: Blotter, ticket: Ticket, winner: Ticket, micros: int) -> None:
    """A part fill only shrinks an order for the same trade, so that the rest keeps its stop."""
    ours, theirs = ticket.request, winner.request
    same_trade = ours.asset == theirs.asset and ours.side == theirs.side
    partial = winner.status != "filled" and not winner.triggered
    if ticket.working and same_trade and partial and micros < ticket.left:
        blotter.resize(ticket, ticket.micros - micros)
        if ticket.bracket:
            fit_legs(blotter, ticket.bracket)
    else:
        close(blotter, ticket, "oco")
