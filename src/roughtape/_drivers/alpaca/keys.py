"""Dummy keys in the place of real ones, in the environment and in `.env` files."""

import re
from collections.abc import Mapping

KEY_ID = "PKROUGHTAPE0000000000"
SECRET_KEY = "roughtape0dummy0secret0key00000000000000"

_USUAL = ("APCA_API_KEY_ID", "APCA_API_SECRET_KEY", "ALPACA_API_KEY", "ALPACA_SECRET_KEY")
_ALSO_SEEN = ("ALPACA_API_SECRET", "ALPACA_API_SECRET_KEY", "ALPACA_API_KEY_ID", "ALPACA_KEY")
_ALPACAS = re.compile(r"(?=.*(ALPACA|APCA)).*(KEY|SECRET|TOKEN)", re.IGNORECASE)
_UNNAMED = re.compile(r"(API_?)?(KEY|KEY_ID|SECRET|SECRET_KEY)", re.IGNORECASE)
_KEY_ID = re.compile(r"[PAC]K[A-Z0-9]{16,26}")
_SETTING = re.compile(r"^([ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*)([^\r\n]*)", re.MULTILINE)


def with_dummy_keys(environment: Mapping[str, str]) -> dict[str, str]:
    """The usual names are always set, so that a `.env` anywhere does not fill them in."""
    given = dict.fromkeys((*_USUAL, *_ALSO_SEEN, "ALPACA_SECRET"), "") | dict(environment)
    return given | _dummies(given)


def is_env_file(name: str) -> bool:
    return name.startswith(".env") or name.endswith(".env")


def scrubbed(env_file: bytes) -> bytes:
    """Latin-1 keeps every other byte as it is."""
    body = env_file.removeprefix(b"\xef\xbb\xbf")
    text = body.decode("latin-1")
    dummies = _dummies({name: value for _, name, value in _SETTING.findall(text)})
    text = _SETTING.sub(lambda found: found[1] + dummies.get(found[2], found[3]), text)
    return env_file[: len(env_file) - len(body)] + text.encode("latin-1")


def _dummies(settings: Mapping[str, str]) -> dict[str, str]:
    """A plain name such as API_SECRET is Alpaca's if a plain name holds one of Alpaca's key ids."""
    ids = [name for name, value in settings.items() if _KEY_ID.match(value.lstrip("'\""))]
    plain = any(map(_UNNAMED.fullmatch, ids))
    return {
        name: SECRET_KEY if "SECRET" in name.upper() else KEY_ID
        for name in settings
        if _ALPACAS.match(name) or (plain and _UNNAMED.fullmatch(name))
    }
