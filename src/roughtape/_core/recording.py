"""The recording: JSON Lines, each line chained to all before it by a hash."""

import hashlib
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Raw

from roughtape._core.deltas import Observations
from roughtape._core.errors import RecordingError, ReplayDivergence
from roughtape._core.jsonio import Json, encode_sorted
from roughtape._core.scenario import Seed
from roughtape._core.text import decode_json_text, read_bytes
from roughtape._core.version import PROTOCOL_REVISION

FORMAT_VERSION = 1
MAX_BYTES = 2 << 30
NULL = Raw(b"null")

_CHAIN_CHARS = 32
_CHAIN_KEY = b',"chain":"'
_SUFFIX_BYTES = len(_CHAIN_KEY) + _CHAIN_CHARS + len(b'"}')


class _Line(msgspec.Struct, frozen=True, kw_only=True, tag_field="type", gc=False):
    pass


class Header(_Line, tag="header", frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    determinism_version: int
    protocol_revision: Annotated[int, Meta(ge=1)] = 1
    engine_version: str
    world: str
    scenario_name: str
    scenario_sha256: str
    effective_seed: int
    salt: str = ""
    band: str = ""
    # `ref` and whatever else tells this agent from another; null where the caller drives.
    agent: Json | None = None
    scenario: Json

    @property
    def seed(self) -> Seed:
        return Seed(self.effective_seed, self.salt, self.band)

    def __getitem__(self, key: str) -> Any:
        """In finkyagents the header is a dict."""
        return msgspec.structs.asdict(self)[key]

    def encoded(self) -> bytes:
        """The line's JSON. At revision 1 it names no revision, as 0.1.0 wrote it."""
        fields = msgspec.to_builtins(self)
        if self.protocol_revision == 1:
            del fields["protocol_revision"]
        return encode_sorted(fields)

    def identity(self) -> bytes:
        """What the world digest starts from: neither the agent nor the package version."""
        return encode_sorted([self.determinism_version, self.scenario, self.seed])


class Call(_Line, tag="call", frozen=True, kw_only=True, omit_defaults=True):
    """A tool call. `reset` and `step` return observations; `truth` is never shown to the agent.

    `turn` counts from 0, and a `reset` or `step` line belongs to the turn that it opens.
    """

    turn: int
    sim_time: int
    call: str
    args: Any
    # Made by the harness, not by the agent: `reset`, `step` and operator-only tools.
    operator: bool = False
    result: Raw = msgspec.field(name="return")
    truth: Raw = NULL

    @property
    def opens_turn(self) -> bool:
        return self.operator and self.call in ("reset", "step")


class Fault(_Line, tag="fault", frozen=True, kw_only=True):
    """An agent's mistake outside any tool. The agent is told `message`, but not `detail`."""

    turn: int
    sim_time: int
    code: str
    message: str
    detail: str = ""


# The note that opens a run of an agent that `as_agent` made.
POLICY_NOTE = "policy"


class Note(_Line, tag="note", frozen=True, kw_only=True):
    """What a driver wants kept, such as a model's reply. It is no part of the world digest."""

    turn: int
    sim_time: int
    kind: str
    data: Json


class End(_Line, tag="end", frozen=True, kw_only=True):
    """`finished` reached the last observation; `abandoned` gave up for good, for `reason`."""

    status: Literal["finished", "abandoned"]
    reason: str = ""
    world_sha256: str


Entry: TypeAlias = Call | Fault | Note
_decode_line = msgspec.json.Decoder(Header | Call | Fault | Note | End).decode


def fingerprint(body: bytes) -> bytes:
    """The hash of a line's JSON. The chain and the world digest share it, to hash a line once."""
    return hashlib.sha256(body).digest()


def link(chain: bytes, line_hash: bytes) -> bytes:
    """The chain value of a line, from the value before it and the line's fingerprint."""
    return hashlib.sha256(chain + line_hash).hexdigest()[:_CHAIN_CHARS].encode()


def seal(body: bytes, chain: bytes) -> bytes:
    return b"".join((body[:-1], _CHAIN_KEY, chain, b'"}'))


def unseal(line: bytes) -> bytes:
    return line[:-_SUFFIX_BYTES] + b"}"


class Recording:
    """Everything that happened in one run. Without an end record, the run is incomplete."""

    def __init__(self, lines: list[bytes], source: str = "the recording") -> None:
        self._lines = lines
        self._source = source
        # Lines that need no decoding, by index, because the recorder still had them.
        self._known: dict[int, Call] = {}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recording":
        """Read a file and verify its hash chain. A cut-off last line is dropped."""
        data = read_bytes(Path(path), max_bytes=MAX_BYTES, error=RecordingError)
        if not data.startswith(b'{"') or b"\r" in data:
            data = decode_json_text(data).encode()
        lines = data.rstrip().split(b"\n")
        recording = cls(lines, str(path))
        recording._verify(may_be_cut=not data.endswith(b"\n"))
        return recording

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON Lines, which `load` and `roughtape report` read."""
        Path(path).write_bytes(b"\n".join(self._lines) + b"\n")

    @cached_property
    def header(self) -> Header:
        """The world, scenario, seed and agent of the run."""
        header = self._decode(0)
        assert isinstance(header, Header)
        return header

    @cached_property
    def end(self) -> End | None:
        """The last record, or None if the run was cut short."""
        last = self._decode(len(self._lines) - 1)
        return last if isinstance(last, End) else None

    @property
    def finished(self) -> bool:
        """Whether the run reached its end, and was not cut or abandoned."""
        return self.end is not None and self.end.status == "finished"

    @cached_property
    def entries(self) -> list[Entry]:
        """The calls, faults and notes, in order. Results and truths stay undecoded JSON."""
        return list(self._entries())

    @cached_property
    def observations(self) -> Observations:
        """What the agent was shown, by turn. Each is decoded when it is asked for."""
        return Observations([e.result for e in self.entries if type(e) is Call and e.opens_turn])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recording) and self._lines == other._lines

    def __hash__(self) -> int:
        return hash(self._lines[-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Recording, (self._lines, self._source)

    def _entries(self) -> Iterator[Entry]:
        for index in range(1, len(self._lines) - (self.end is not None)):
            entry = self._known.get(index) or self._decode(index)
            if isinstance(entry, (Header, End)):
                raise self._differs(index, "a header or end record stands inside the run")
            yield entry

    def _decode(self, index: int) -> Header | Entry | End:
        try:
            line: Header | Entry | End = _decode_line(self._lines[index])
        except (ValueError, RecursionError) as cause:
            raise RecordingError(f"{self._source}: line {index + 1}: {cause}.") from None
        return line

    def _differs(self, index: int, why: str) -> ReplayDivergence:
        place = "line 1 (the header)" if index == 0 else f"line {index + 1}"
        return ReplayDivergence(f"{self._source}: {place}: {why}.")

    def _verify(self, *, may_be_cut: bool) -> None:
        self._check_format()
        chain = b""
        for index, line in enumerate(self._lines):
            body = unseal(line)
            chain = link(chain, fingerprint(body))
            if seal(body, chain) == line:
                continue
            after_end = self._lines[index - 1].startswith(b'{"type":"end"')
            last = 0 < index == len(self._lines) - 1
            if may_be_cut and last and not after_end and _parse(line) is None:
                self._lines.pop()
                break
            raise self._differs(
                index, "the hash chain breaks here, so a line was edited, added or removed"
            )
        if not isinstance(self._decode(0), Header):
            raise self._differs(0, "this is not a header")

    def _check_format(self) -> None:
        first = _parse(self._lines[0])
        if not isinstance(first, dict) or "chain" not in first:
            raise RecordingError(
                f"{self._source}: line 1 is not a whole roughtape header, so this is not a "
                "recording. Give the .jsonl file that `roughtape run` wrote."
            )
        known = {"format_version": FORMAT_VERSION, "protocol_revision": PROTOCOL_REVISION}
        for key, latest in known.items():
            if isinstance(version := first.get(key), int) and version > latest:
                raise RecordingError(
                    f"{self._source}: line 1 (the header) has {key} {version}, and this "
                    f"roughtape reads up to {latest}. Upgrade roughtape."
                )


def _parse(line: bytes) -> object:
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError):
        return None


def as_recording(source: "Recording | str | os.PathLike[str]") -> Recording:
    return source if isinstance(source, Recording) else Recording.load(source)
