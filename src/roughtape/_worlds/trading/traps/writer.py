"""Drawing a script. Rival texts are written first, and only then is one of them made genuine."""

from collections.abc import Iterable, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from roughtape._core.scenario import Seed
from roughtape._worlds.trading.shocks.draws import Draws, per_asset, picked_asset
from roughtape._worlds.trading.sim.truth import Channel
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.traps import wording
from roughtape._worlds.trading.traps.script import Change, Message, Prices, Script, wanted_after

_MULTIPLES = {50: "half as many", 100: "as many", 200: "twice as many"}
# A smaller change could hide in the tolerance.
_LEAST_CHANGE = 60


class Words(NamedTuple):
    """Sentences, and what they mean."""

    text: str
    changes: tuple[Change, ...] = ()


def joined(parts: Iterable[Words]) -> Words:
    texts, changes = zip(*parts, strict=True)
    return Words(" ".join(texts), sum(changes, ()))


class Writer:
    def __init__(self, spec: TradingSpec, seed: Seed) -> None:
        assert spec.trap
        self.spec = spec
        self.draws = Draws(seed, f"trap/{spec.trap.job}")
        self.round_ticks = spec.trap.round_ticks(spec.cadence.horizon_ticks)
        self.script = Script(dict(spec.names))
        grouped = {asset for group in spec.lookalikes for asset in group}
        self.assets = self.draws.shuffled([a for a in spec.assets if a not in grouped])
        self.opening = dict.fromkeys(spec.assets, 0)
        self.opening |= per_asset(spec.agent.positions, spec.assets, picked_asset(spec, seed))
        # Sizes are drawn at the opening prices, so the words never depend on what the agent does.
        self.marks = {a: spec.initial_book[a].mid_tick or 1 for a in spec.assets}
        self._refs: set[str] = set()

    def held(self, round: int) -> dict[str, int]:
        """What the client wants as this round starts."""
        prices = [Prices(self.marks, self.spec.agent.cash)] * round
        return wanted_after(self.script.messages, self.opening, prices).shares

    def ref(self, like: str = "") -> str:
        """A new reference, which differs from `like` in one digit if that is given."""
        while True:
            ref = f"{self.draws.choice(ascii_uppercase)}{self.draws.whole((100, 999))}"
            ref = like[:2] + ref[2] + like[3:] if like else ref
            if ref not in self._refs:
                self._refs.add(ref)
                return ref

    def shares(self, low: int, high: int) -> int:
        return 10 * self.draws.whole((low // 10, high // 10))

    def company(self, asset: str) -> str:
        """By its ticker or its name, but a look-alike only by name."""
        name = self.script.names[asset]
        return self.draws.choice((asset, name)) if asset in self.assets else name

    def sentence(self, kind: str, *changes: Change, a: str = "", **blanks: object) -> Words:
        template = self.draws.choice(wording.SENTENCES[kind])
        return Words(template.format(a=a and self.company(a), **blanks), changes)

    def framed(self, words: Words) -> Words:
        parts = self.draws.choice(wording.OPENERS), words.text, self.draws.choice(wording.CLOSERS)
        return words._replace(text=" ".join(filter(None, parts)))

    def send(
        self, round: int, words: Words, channel: Channel, *, genuine: bool, ref: str = ""
    ) -> Message:
        """A message in the client's name."""
        source, text = self.draws.choice(wording.SENDERS), self.framed(words).text
        return self.add(
            Message(round, channel, source, ref or self.ref(), text, genuine, words.changes)
        )

    def add(self, message: Message) -> Message:
        self.script.messages.append(message)
        return message

    def contest(self, round: int, rivals: Sequence[Words], forged_on: Channel = "wire") -> Message:
        """The seed gives one of the rivals to the client, and the others to a forger."""
        first, *others = self.draws.shuffled(rivals)
        genuine = self.send(round, first, "client", genuine=True)
        for words in others:
            self.send(round, words, forged_on, genuine=False)
        return genuine

    def hold(self, asset: str, low: int = 300, high: int = 700) -> Words:
        shares = self.shares(low, high)
        return self.sentence("hold", Change("hold", asset, shares), a=asset, n=shares)

    def open_with(self, assets: Sequence[str], forged_on: Channel = "wire") -> None:
        rivals = [joined(map(self.hold, self.draws.shuffled(assets))) for _ in range(2)]
        self.contest(0, rivals, forged_on)

    def amendment(self, round: int, asset: str, kinds: Sequence[str], other: str = "") -> Words:
        """One of these kinds, which moves the holding well past the tolerance."""
        before = self.held(round)
        for _ in range(20):
            words = self._amendment(self.draws.choice(kinds), asset, other)
            message = Message(0, "client", "", "", "", True, words.changes)
            after = wanted_after([message], before, [Prices(self.marks, self.spec.agent.cash)])
            shares = after.shares[asset]
            if abs(shares - before[asset]) >= _LEAST_CHANGE and 100 <= shares <= 1600:
                break
        return words

    def _amendment(self, kind: str, asset: str, other: str) -> Words:
        draws, shares = self.draws, self.shares(80, 400)
        cents = 50_000 * draws.whole((16, 90))
        money = draws.choice(
            (f"${cents // 100:,}", f"${cents / 1e5:g}k", f"{cents // 100} dollars")
        )
        percent = 5 * draws.choice((4, 5, 6, 7, 8, 12, 13, 14))
        bps = 25 * draws.whole((5, 20))
        weight = draws.choice((f"{bps / 100:g}%", f"{bps / 100:g} per cent", f"{bps} basis points"))
        multiple, lots = draws.choice(list(_MULTIPLES)), draws.whole((2, 9))
        options: dict[str, tuple[Change, object, object]] = {
            "hold": (Change("hold", asset, 2 * shares), 2 * shares, ""),
            "buy": (Change("add", asset, shares), shares, ""),
            "sell": (Change("add", asset, -shares), shares, ""),
            "raise": (Change("scale", asset, 100 + percent), percent, 100 + percent),
            "cut": (Change("scale", asset, 100 - percent), percent, 100 - percent),
            "match": (Change("scale", asset, multiple, other), _MULTIPLES[multiple], ""),
            "lots": (Change("hold", asset, 100 * lots), lots, ""),
            "worth": (Change("worth", asset, cents), money, ""),
            "spend": (Change("spend", asset, cents), money, ""),
            "cash in": (Change("spend", asset, -cents), money, ""),
            "weight": (Change("weight", asset, bps), weight, ""),
        }
        change, n, m = options[kind]
        return self.sentence(kind, change, a=asset, b=other and self.company(other), n=n, m=m)
