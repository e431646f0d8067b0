"""What Ghostfolio asks of an activity that is sent to it."""

from roughtape._core.errors import RoughtapeError
from roughtape._core.jsonio import Json

_TEXTS = ("currency", "date", "symbol", "type")
_NUMBERS = ("fee", "quantity", "unitPrice")


class GhostfolioError(RoughtapeError):
    """A request that Ghostfolio would refuse, with the HTTP `status` that it would give."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def check_fields(activity: Json, place: str = "") -> None:
    for key in _TEXTS:
        if not isinstance(activity.get(key), str):
            raise GhostfolioError(400, f"{place}{key} must be a string")
    for key in _NUMBERS:
        if type(activity.get(key)) not in (int, float):
            raise GhostfolioError(400, f"{place}{key} must be a number")


def is_duplicate(sent: Json, held: Json, today: str) -> bool:
    """Ghostfolio compares times to the second. Here an activity has only its day."""
    return (
        all(sent[key] == held[key] for key in (*_NUMBERS, "currency", "type"))
        and sent["symbol"].upper() == held["assetProfile"]["symbol"].upper()
        and min(sent["date"][:10], today) == held["date"][:10]
        and sent.get("accountId") in (None, held["accountId"])
        and (sent.get("comment") or None) == held["comment"]
    )
