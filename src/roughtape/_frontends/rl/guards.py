"""What every env says when it is stepped before its episode, or after it."""

from typing import Protocol, TypeVar

from roughtape._core.errors import RunComplete, RunNotStarted

NOT_STARTED = "There is no episode yet. Call reset() first."
OVER = "The episode is over. Call reset() to start another."


class _Ends(Protocol):
    @property
    def done(self) -> bool: ...


_Episode = TypeVar("_Episode", bound=_Ends)


def started(episode: _Episode | None) -> _Episode:
    if episode is None:
        raise RunNotStarted(NOT_STARTED)
    return episode


def running(episode: _Episode | None) -> _Episode:
    episode = started(episode)
    if episode.done:
        raise RunComplete(OVER)
    return episode
