"""Which runs a sweep's folder holds, and under what names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from roughtape._core.errors import DataError, RecordingError
from roughtape._core.recording import Header, Recording
from roughtape._core.text import decode_json_text, read_bytes
from roughtape._report.card.card import salt_sha256
from roughtape._report.signoff.request import Request
from roughtape._report.summary.rows import Setup, Subject
from roughtape._report.summary.summary import TWINS_FOLDER
from roughtape._runner.episode.files import card_paths, run_stem

FORMAT_VERSION = 1
MANIFEST = "sweep.plan"
MAX_RUNS = 1_000_000
_MAX_MANIFEST_BYTES = 64 << 20
_MAX_HEADER_BYTES = 64 << 20
_TAIL_BYTES = 16_384


class Slot(NamedTuple):
    """One run's place in a sweep."""

    subject: Subject
    seed: int
    repeat: int
    twin: bool = False

    @property
    def stem(self) -> str:
        return run_stem(self.subject.name, self.seed, self.repeat)

    def folder(self, out: Path) -> Path:
        return out / TWINS_FOLDER if self.twin else out

    def recording(self, out: Path) -> Path:
        return self.folder(out) / f"{self.stem}.jsonl"

    def crash_note(self, out: Path) -> Path:
        return self.folder(out) / f"{self.stem}.crash.txt"

    def cards(self, out: Path) -> tuple[Path, Path]:
        return card_paths(self.folder(out), self.stem)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """Written before the first run, so that a run that never happened is still counted."""

    format_version: int = FORMAT_VERSION
    setup: Setup
    # Without `seeds`, each scenario runs on its own seed, given here in the scenarios' order.
    own_seeds: Annotated[tuple[int, ...], Meta(min_length=1)]
    seeds: tuple[int, ...]
    repeats: Annotated[int, Meta(ge=1)]
    # If the sweep is a sign-off.
    signoff: Request | None = None

    def __post_init__(self) -> None:
        if len(self.own_seeds) != len(self.setup.scenarios):
            raise ValueError("own_seeds must have a seed for each scenario")

    @property
    def run_count(self) -> int:
        per_seed = sum(1 if s.twin_sha256 is None else 2 for s in self.setup.scenarios)
        return per_seed * max(1, len(self.seeds)) * self.repeats

    def slots(self) -> Iterator[Slot]:
        """Seed by seed, so that a sweep that is cut short has tried every scenario."""
        for seed in self.seeds or (None,):
            for subject, own in zip(self.setup.scenarios, self.own_seeds, strict=True):
                for repeat in range(self.repeats):
                    slot = Slot(subject, own if seed is None else seed, repeat)
                    yield slot
                    if subject.twin_sha256 is not None:
                        yield slot._replace(twin=True)

    def reserved(self, out: Path) -> Iterator[Path]:
        """What a command must hold with `locks.writing`. The plan stands for the summary too."""
        yield out / MANIFEST
        yield from (slot.recording(out) for slot in self.slots())


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if not path.is_file():
        return None
    text = decode_json_text(read_bytes(path, max_bytes=_MAX_MANIFEST_BYTES))
    try:
        manifest = msgspec.json.decode(text, type=Manifest)
    except (ValueError, RecursionError) as cause:
        raise DataError(
            f"{path}: this is not a sweep's plan: {cause}. Run the sweep again with --resume."
        ) from None
    if manifest.format_version > FORMAT_VERSION or manifest.run_count > MAX_RUNS:
        raise DataError(f"{path}: a later roughtape wrote it. Upgrade roughtape.")
    return manifest


def setup_of(header: Header, scenarios: tuple[Subject, ...]) -> Setup:
    return Setup(
        world=header.world,
        determinism_version=header.determinism_version,
        agent=header.agent,
        salt_sha256=salt_sha256(header.salt),
        band=header.band or None,
        scenarios=scenarios,
    )


def setup_difference(one: Setup, other: Setup) -> str:
    """The first shared thing in which two setups differ, in words; empty if there is none."""
    names = {
        "world": "world",
        "determinism_version": "determinism version",
        "salt_sha256": "salt",
        "band": "seed band",
        "agent": "agent",
    }
    return next((names[key] for key in names if getattr(one, key) != getattr(other, key)), "")


def peek(path: Path) -> tuple[Recording, bool] | None:
    """A recording's header alone, and whether it seems to have ended. Nothing is verified."""
    try:
        with path.open("rb") as file:
            first = file.readline(_MAX_HEADER_BYTES)
            file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
            last = file.read().rstrip().rpartition(b"\n")[2]
        if first.startswith(b'{"'):
            head = Recording([first.rstrip()], str(path))
            if isinstance(head._decode(0), Header):
                return head, last.startswith(b'{"type":"end"') and last.endswith(b'"}')
        elif decode_json_text(first).startswith('{"'):  # It was saved again in another encoding.
            whole = Recording.load(path)
            return whole, whole.end is not None
    except (OSError, RecordingError):
        pass
    return None
