"""A scenario of any world, and the seed that picks one market from it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json, decode, encode, encode_sorted
from roughtape._core.schema import Settings, as_written

MAX_SEED = 2**63 - 1


class Spec(Settings, frozen=True, kw_only=True):
    """The keys that every scenario has. Each world adds its own."""

    format_version: Literal[1] = 1
    world: str = "trading"
    name: Annotated[str, Meta(min_length=1, max_length=200)]
    description: Annotated[str, Meta(max_length=2000)] = ""
    seed: Annotated[int, Meta(ge=-MAX_SEED, le=MAX_SEED)] = 1


@dataclass(frozen=True)
class Scenario:
    """Immutable, checked settings with every default filled in. Its keys read as attributes."""

    _spec: Spec

    @property
    def name(self) -> str:
        """The name on its cards and files."""
        return self._spec.name

    @property
    def world(self) -> str:
        """`trading`, `bars`, `events` or `assistant`."""
        return self._spec.world

    @property
    def seed(self) -> int:
        """The seed of a run that is given none."""
        return self._spec.seed

    @cached_property
    def sha256(self) -> str:
        """The hash of its settings, by which cards and sweeps tell scenarios apart."""
        return hashlib.sha256(encode_sorted(self.as_dict())).hexdigest()

    def as_dict(self) -> Json:
        """The settings as data that TOML can hold: what is switched off is left out.

        So is a key that came after 0.1.0, while it has its default. Earlier hashes hold that way.
        """
        data: Json = as_written(self._spec, decode(encode(self._spec)))
        return data

    def to_toml(self) -> str:
        """A scenario file, with every setting filled in."""
        import tomli_w

        return tomli_w.dumps(self.as_dict())

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        return getattr(self._spec, key)


class Seed(msgspec.Struct, frozen=True):
    """Names one market. `salt` is an evaluator's secret; `band` parts training from evaluation."""

    value: int
    salt: str = ""
    band: str = ""

    def __post_init__(self) -> None:
        if type(self.value) is not int or abs(self.value) > MAX_SEED:
            raise InvalidArgument(f"A seed is a whole number below 2**63, not {self.value!r:.40}.")

    def key(self, name: str) -> bytes:
        """The key of one named random stream."""
        return hashlib.sha256(encode((self.salt, self.band, self.value, name))).digest()
