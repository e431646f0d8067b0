"""A cap on the tokens or the cost of a whole command, across its runs and processes."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import NamedTuple

from roughtape._core.errors import RunInterrupted
from roughtape._core.jsonio import decode, encode

# Sums of prices are not exact, and a call that lands on the cap is within it.
_ROUNDING_USD = 1e-9


class Spend(NamedTuple):
    tokens: int = 0
    usd: float = 0.0


class Budget:
    """Every copy of a budget, in any process of this machine, draws on the same allowance.

    They share a temporary file with a line for each call. A call is entered before it is made,
    as large as the largest so far, so that parallel runs cannot each take the last of the
    allowance. A later line under the same name replaces the earlier one.
    """

    def __init__(self, max_tokens: int | None, max_usd: float | None) -> None:
        import tempfile

        self.max_tokens = max_tokens
        self.max_usd = max_usd
        with _ledger_errors():
            handle, self._path = tempfile.mkstemp(prefix="roughtape-budget-")
        os.close(handle)
        weakref.finalize(self, _remove, self._path, os.getpid())

    def enter(self, name: str, spend: Spend) -> None:
        """Set what the call of this name took."""
        with _ledger_errors(), open(os.open(self._path, os.O_WRONLY | os.O_APPEND), "wb") as file:
            file.write(encode((name, *spend)) + b"\n")

    def reserve(self, name: str) -> None:
        """Make room for one more call, or raise RunInterrupted."""
        calls = [Spend(), *self._calls().values()]
        expected = Spend(max(c.tokens for c in calls), max(c.usd for c in calls))
        self.enter(name, expected)
        # Those that reserved later will see this call, and give way to it.
        earlier = self._calls(before=name).values()
        tokens, usd = sum(c.tokens for c in earlier), sum(c.usd for c in earlier)
        if self.max_tokens is not None and tokens + expected.tokens > self.max_tokens:
            flag, cap, used = "--max-tokens", f"{self.max_tokens}", f"{tokens:,} tokens are"
        elif self.max_usd is not None and usd + expected.usd > self.max_usd + _ROUNDING_USD:
            flag, cap, used = "--max-cost", f"{self.max_usd:g}", f"${usd:,.4f} is"
        else:
            return
        self.enter(name, Spend())
        raise RunInterrupted(
            f"The budget is spent: {used} used, and one more call would pass {flag} {cap}. "
            f"The cap counts what a resumed run has already used, so raise {flag}."
        )

    def _calls(self, before: str | None = None) -> dict[str, Spend]:
        with _ledger_errors(), open(self._path, "rb") as file:
            *lines, _unfinished = file.read().split(b"\n")
        calls = {name: Spend(*spend) for name, *spend in map(decode, lines)}
        return {name: calls[name] for name in takewhile(lambda name: name != before, calls)}


@contextmanager
def _ledger_errors() -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise RunInterrupted(
            f"The budget's temporary file cannot be used: {cause.strerror}. --max-tokens and "
            "--max-cost need a writable temporary folder, and every run on one machine."
        ) from None


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(OSError):
            os.unlink(path)
