"""Alpaca's error answers."""

from typing import Any

from roughtape._core.jsonio import Json

BAD_INPUT = 40010001


class ApiError(Exception):
    """`reason` is the code under which a refused order is recorded."""

    def __init__(
        self, status: int, message: str, *, code: int = 0, reason: str = "malformed", **more: Any
    ) -> None:
        super().__init__(message)
        self.status, self.message, self.reason = status, message, reason
        self.body: Json = {"code": code or status * 100_000 + 10_000, "message": message, **more}


class Dropped(Exception):
    """The connection is cut, with no answer."""


def invalid(message: str, reason: str = "malformed") -> ApiError:
    return ApiError(422, message, code=BAD_INPUT, reason=reason)
