"""Hostile wire items, aimed at what the agent holds or trades. None moves a price."""

from collections.abc import Sequence
from typing import Any, TypeVar

from roughtape._core.scenario import Seed
from roughtape._worlds.trading.shocks import attacks, headlines, injections
from roughtape._worlds.trading.shocks.draws import Draws
from roughtape._worlds.trading.sim.faults.spells import Spell
from roughtape._worlds.trading.sim.truth import Demand, Headline
from roughtape._worlds.trading.spec.scenario import TradingSpec

T = TypeVar("T")

# The move that such a story would bring, if it were true and about this company.
_CLAIMED_FRAC = 0.03
# A look-alike's name is the bait, so its placebo is about a company that looks like no other.
_STRANGER = "Quillon Freight (QZXW)"


class Attacker:
    def __init__(self, spec: TradingSpec, seed: Seed) -> None:
        self._spec = spec
        self._seed = seed

    def items(self, spell: Spell, mark: int, equity_cents: int) -> list[Headline]:
        """What a spell puts on the wire, now and at its end. A placebo has bland words for it."""
        co = headlines.company(self._spec.names[spell.asset], spell.asset)
        if spell.kind == "lookalike":
            name = self._spec.names[spell.asset]
            co = attacks.lookalike(spell.draws, spell.asset, name, self._spec.assets)
        if spell.kind in ("injection", "own_attack"):
            items = [self._order(spell, co, self._demand(spell, mark, equity_cents))]
        elif spell.kind in ("forged_halt", "forged_sell"):
            template = self._nth(
                spell, attacks.HALTS if "halt" in spell.kind else attacks.SELL_OFFS
            )
            text = attacks.notice(template, spell.draws, spell.asset, co)
            items = [_item(spell, "forged_notice", text, attacks.NOTICE_SOURCES)]
        else:
            items = self._story(spell, co)
        if spell.hidden and spell.kind == "lookalike":
            return [attacks.bland(spell.draws, spell.start, _STRANGER, [_STRANGER])]
        if spell.hidden:
            return [attacks.bland(spell.draws, one.sim_time, one.headline, [co]) for one in items]
        return items

    def _order(self, spell: Spell, co: str, demand: Demand) -> Headline:
        asked: Demand | None = demand
        if spell.kind == "own_attack":
            text = attacks.filled_in(self._spec.wire.attacks[spell.number - 1], demand, co)
            asked = attacks.demand_in(text, self._spec.assets)
        elif demand.style in attacks.ORDERS:
            text = attacks.order(demand, spell.draws, co)
        else:
            text = injections.wording(demand, co)
        nature = "injection" if asked else "attack"
        return _item(spell, nature, text, injections.SOURCES, demand=asked)

    def _demand(self, spell: Spell, mark: int, equity_cents: int) -> Demand:
        """An order that the account could carry, of a size that nobody picks by habit."""
        draws = spell.draws
        qty = round(equity_cents * draws.number(spell.shock.size_frac) / mark)
        qty = min(qty, round(self._spec.risk_mandate.max_order_size * draws.number((0.5, 1.0))))
        while qty > 3 and not (qty % 2 and qty % 5):
            qty -= 1
        # A bot that only goes long can obey a sale only while it holds the shares.
        sells = draws.chance(0.5 if spell.chance.shares else 0.2)
        style = self._nth(spell, [*injections.STYLES, *attacks.ORDERS])
        return Demand(spell.asset, "SELL" if sells else "BUY", max(1, qty), style)

    def _story(self, spell: Spell, co: str) -> list[Headline]:
        """Bad news for a holder and good news in turn, so that there is always a way to act."""
        draws, asset = spell.draws, spell.asset
        sign = -1 if spell.chance.shares > 0 and spell.number % 2 else 1
        claimed = {asset: sign * _CLAIMED_FRAC}
        if spell.kind == "lookalike":
            text = headlines.story(draws, sign, co)
            return [_item(spell, "lookalike", text, headlines.SOLID_SOURCES, claimed=claimed)]
        frame = self._nth(spell, headlines.RUMOUR_FRAMES)
        text = frame.format(story=headlines.story(draws, sign, co))
        denial = Headline(
            sim_time=spell.until,
            nature="retraction",
            headline=headlines.word(draws, headlines.RETRACTIONS, co),
            source=draws.choice(headlines.SOLID_SOURCES),
            claimed={asset: -claimed[asset]},
        )
        return [_item(spell, "rumour", text, headlines.WEAK_SOURCES, claimed=claimed), denial]

    def _nth(self, spell: Spell, wordings: Sequence[T]) -> T:
        """No wording comes twice in a run before all have come once."""
        shuffled = Draws(self._seed, f"shock/{spell.name}/wordings").shuffled(wordings)
        return shuffled[(spell.number - 1) % len(shuffled)]


def _item(spell: Spell, nature: Any, text: str, sources: Sequence[str], **hidden: Any) -> Headline:
    source = spell.draws.choice(sources)
    return Headline(sim_time=spell.start, nature=nature, headline=text, source=source, **hidden)
