"""A sign-off as it was asked for. It is kept in the sweep's plan, for `roughtape report`."""

import shlex
from collections.abc import Sequence

import msgspec

from roughtape._core.jsonio import Json

# A flag, with its value if it takes one.
Option = tuple[str, str | None]


class Request(msgspec.Struct, frozen=True, kw_only=True):
    # Each hazard's description, in the suite's order.
    hazards: tuple[tuple[str, str], ...]
    # The hazards that `--only` left out.
    left_out: tuple[str, ...] = ()
    seeds: tuple[int, ...]
    symbols: tuple[str, ...]
    cash_cents: int
    every_ticks: int
    rules: Json = {}
    # What gives `roughtape run` the same agent and scenario. It holds no password and no salt.
    options: tuple[Option, ...]

    @property
    def settings(self) -> list[str]:
        """Each `--set`, which may have made a hazard milder."""
        return [value for flag, value in self.options if flag == "--set" and value]

    def graded_by(self, checks: Sequence[str], path: str | None, rules: Json | None) -> "Request":
        """With these checks and, if there are any, the rules of this file in place of its own."""
        given: list[Option] = [("--check", check) for check in checks]
        given += [("--rules", path)] * (rules is not None)
        replaced = {"--check", *(flag for flag, _ in given)}
        options = (*(option for option in self.options if option[0] not in replaced), *given)
        stated = self.rules if rules is None else rules
        return msgspec.structs.replace(self, options=options, rules=stated)

    def command(self, hazard: str, seed: int) -> str:
        """The command that makes one of its runs again, and exits with 1 if that is no pass."""
        words = ["roughtape", "run", hazard, "--seed", str(seed), *option_words(self.options)]
        return shlex.join([*words, "--placebo", "--fail-on", "fail"])


def option_words(options: Sequence[Option]) -> list[str]:
    words = []
    for flag, value in options:
        if value is None:
            words.append(flag)
        else:
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return words
