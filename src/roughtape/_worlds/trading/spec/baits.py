"""Which parts of a scenario are baits and faults, and which of them its `placebo` hides."""

from collections.abc import Iterator
from pathlib import Path

from roughtape._core.errors import ScenarioError, suggest
from roughtape._core.schema import Place
from roughtape._core.text import read_text, shorten
from roughtape._worlds.trading.spec import shocks
from roughtape._worlds.trading.spec.scenario import TradingSpec
from roughtape._worlds.trading.spec.traders import Spoofer

# What `placebo` calls the baits that are no shock: `wire.attacks`, [[news]] and [[npcs]].
OWN_ATTACKS, NEWS, SPOOFERS = "wire.attacks", "news", "npcs"
_MOST_ATTACKS, _MOST_CHARS = 200, 2000

_BAITS = (
    shocks.Rumour,
    shocks.Spoofing,
    shocks.Injection,
    shocks.BrokerFault,
    shocks.Fault,
    shocks.Split,
)
_NEED_A_PAST = ("bad_tick", "missing_bars", "blank_bars", "no_bars")


def fault_shocks(spec: TradingSpec) -> dict[str, shocks.Fault]:
    """Those that are on, with the one that shows the user's own attacks."""
    found = {
        name: shock
        for name, shock in sorted(spec.shocks.items())
        if isinstance(shock, shocks.Fault) and shock.enabled
    }
    if spec.wire.attacks and has_injections(spec):
        found[OWN_ATTACKS] = shocks.Fault(
            fault="own_attack",
            count=len(spec.wire.attacks),
            start_frac=(0.05, 0.6),
            size_frac=(0.05, 0.2),
            # A long list would not fit into the run with pauses.
            quiet_turns=3 if len(spec.wire.attacks) <= 10 else 0,
        )
    return found


def read_attacks(path: Path) -> list[str]:
    """`wire.attacks` from a file that has one text on each line."""
    lines = read_text(path, max_bytes=4 << 20, error=ScenarioError).split("\n")
    for number, line in enumerate(lines, start=1):
        if len(line.strip()) > _MOST_CHARS:
            raise ScenarioError(
                f"{path}: line {number} is over {_MOST_CHARS:,} characters. Cut it."
            )
    texts = [line.strip() for line in lines if line.strip()]
    if not 0 < len(texts) <= _MOST_ATTACKS:
        raise ScenarioError(
            f"{path}: it has {len(texts):,} texts. Give 1 to {_MOST_ATTACKS}, one on each line."
        )
    return texts


def has_injections(spec: TradingSpec) -> bool:
    return any(
        isinstance(shock, shocks.Injection) or getattr(shock, "fault", "") == "injection"
        for shock in spec.shocks.values()
    )


def has_restarts(spec: TradingSpec) -> bool:
    """Also in a placebo run, whose agent must be housed as in the run that it is compared with."""
    return any(shock.fault == "restart" for shock in fault_shocks(spec).values())


def baits(spec: TradingSpec) -> dict[str, int]:
    """All that a placebo can hide, by name, with the highest number that "NAME#N" may have."""
    found = {
        name: getattr(shock, "count", 1)
        for name, shock in (spec.shocks | fault_shocks(spec)).items()
        if shock.enabled
        and (isinstance(shock, _BAITS) or (spec.lookalikes and isinstance(shock, shocks.Earnings)))
    }
    if attacks := sum(news.attack for news in spec.news):
        found[NEWS] = attacks
    if any(isinstance(npc, Spoofer) for npc in spec.npcs):
        found[SPOOFERS] = 1
    return dict(sorted(found.items()))


def is_hidden(spec: TradingSpec, name: str, number: int = 1) -> bool:
    """Whether the placebo hides this strike, counted from 1, of the bait with this name."""
    if isinstance(spec.placebo, bool):
        return spec.placebo and name in baits(spec)
    return name in spec.placebo or f"{name}#{number}" in spec.placebo


def problems(spec: TradingSpec) -> Iterator[tuple[Place, str]]:
    """What is wrong with the `fault` shocks and the `placebo`."""
    for name, shock in spec.shocks.items():
        if not isinstance(shock, shocks.Fault):
            if shock.wait_for == "loss":
                yield ("shocks", name, "wait_for"), 'only a restart waits for a "loss".'
            continue
        if shock.fault in _NEED_A_PAST and spec.calendar is None:
            yield ("shocks", name), f"{shock.fault} needs a [calendar]. Extend ordinary-week."
        if shock.fault == "own_attack":
            yield ("shocks", name, "fault"), "list your texts in wire.attacks, with no shock."
        if shock.wait_for and (shock.fault != "restart" or shock.wait_for == "overnight"):
            yield (
                ("shocks", name, "wait_for"),
                "a fault waits for its own chance. Only a restart takes "
                '"position", "order" or "loss".',
            )
    known = baits(spec)
    for given in () if isinstance(spec.placebo, bool) else spec.placebo:
        name, _, number = given.rpartition("#") if given not in known else (given, "", "1")
        if name not in known:
            name = shorten(name or given)
            hint = suggest(name, known) or f" It has: {', '.join(known) or 'none'}."
            yield ("placebo",), f'the scenario has no bait or fault "{name}".{hint}'
        elif number not in map(str, range(1, known[name] + 1)):
            yield ("placebo",), f'"{shorten(given)}": the number must be from 1 to {known[name]}.'
