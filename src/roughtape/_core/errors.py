"""Errors for a user's mistakes. An agent's mistakes are recorded data, not exceptions."""

from collections.abc import Iterable


class RoughtapeError(Exception):
    """A problem that the user can fix. The message names the place, the cause and the fix."""

    exit_status = 2


class InvalidArgument(RoughtapeError, ValueError):
    """An argument or option that cannot be used."""


class ScenarioError(RoughtapeError, ValueError):
    """A scenario that cannot be found, read or run."""


class DataError(RoughtapeError, ValueError):
    """A user's file that cannot be read."""


class AgentError(RoughtapeError):
    """An agent that cannot be loaded or started."""


class RunNotStarted(RoughtapeError, RuntimeError):
    """A call before `reset`."""


class RunComplete(RoughtapeError, RuntimeError):
    """An action after the run's last observation."""


class ReportError(RoughtapeError):
    """A recording that cannot be graded."""


class ReplayError(RoughtapeError):
    """A recording that cannot be replayed."""


class RecordingError(ReportError, ReplayError):
    """A recording that is unreadable or was changed, so it can be neither graded nor replayed."""


class ReplayDivergence(RecordingError):
    """A recording that differs from what was written, or from what the engine gives."""


class MissingExtra(RoughtapeError, ImportError):
    """A feature whose optional packages are not installed."""

    @classmethod
    def of(cls, feature: str, extra: str) -> "MissingExtra":
        """The error for a feature whose extra is not installed, with the command to install it."""
        return cls(
            f'{feature} needs the "{extra}" extra. '
            f'In a roughtape checkout, run: pip install ".[{extra}]"'
        )


class RunInterrupted(RoughtapeError):
    """A stop that is nobody's mistake (a provider's fault, a budget, a full disk)."""

    exit_status = 3


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an "unknown name" message: the nearest choice, or the choices."""
    import difflib

    by_fold = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold()[:100], by_fold, n=1)
    if near:
        return f' Did you mean "{by_fold[near[0]]}"?'
    return f" Choose from: {', '.join(by_fold.values())}." if 0 < len(by_fold) <= 30 else ""
