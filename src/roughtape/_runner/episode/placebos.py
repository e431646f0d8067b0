"""A run's placebos on disk: `placebos/STEM/` beside its recording, with recordings and no cards."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from roughtape._core.errors import DataError
from roughtape._core.placebo import MissingPlacebo, Rerun
from roughtape._core.recording import Recording
from roughtape._core.scenario import Scenario
from roughtape._core.text import file_stem
from roughtape._core.version import VERSION
from roughtape._runner.catalog.catalog import resolve_scenario
from roughtape._runner.episode import resume
from roughtape._runner.episode.replay import can_replay, replay

FOLDER = "placebos"
# Written once all of a run's placebos are.
_DONE = "done.json"


class _Done(msgspec.Struct, frozen=True):
    world_sha256: str
    repeats: int
    # Another version's checks may ask for other reruns.
    version: str
    files: list[str]


def folder_of(recording_path: Path) -> Path:
    return recording_path.parent / FOLDER / recording_path.stem


def are_done(recording_path: Path) -> bool:
    return (folder_of(recording_path) / _DONE).is_file()


def clear(recording_path: Path) -> None:
    """Those of an earlier run would pass for the next one's."""
    shutil.rmtree(folder_of(recording_path), ignore_errors=True)


def files_of(recording_path: Path) -> dict[str, bytes]:
    """For the way to or from a cluster, by name. The one that says that all are there is last."""
    paths = sorted(folder_of(recording_path).glob("*.json*"), key=lambda path: path.name == _DONE)
    return {path.name: path.read_bytes() for path in paths}


def done_file(recording_path: Path) -> Path:
    return folder_of(recording_path) / _DONE


def done_text(recording: Recording, path: Path, repeats: int) -> str:
    assert recording.end
    files = sorted(each.name for each in folder_of(path).glob("*.jsonl"))
    return msgspec.json.encode(_Done(recording.end.world_sha256, repeats, VERSION, files)).decode()


def repeats_done(recording_path: Path) -> int:
    """The repeats that the run's placebos were finished with, or 0."""
    done = _read_done(recording_path)
    return done.repeats if done else 0


def are_whole(recording_path: Path, repeats: int) -> bool:
    """Whether the run can be graded with so many repeats, and no more of its agent."""
    done, folder = _read_done(recording_path), folder_of(recording_path)
    if done is None or (done.repeats, done.version) != (repeats, VERSION):
        return False
    return all((folder / name).is_file() for name in done.files)


def path_of(recording_path: Path, rerun: Rerun) -> Path:
    name = "all" if rerun.hide else "nothing"
    if isinstance(rerun.hide, tuple):
        words = "+".join(rerun.hide)
        name = f"{file_stem(words)[:60]}-{hashlib.sha256(words.encode()).hexdigest()[:6]}"
    name += "" if rerun.until is None else f"-until{rerun.until}"
    name += f"-repeat{rerun.repeat}" if rerun.repeat else ""
    return folder_of(recording_path) / f"hides-{name}.jsonl"


def scenario_of(recording: Recording, rerun: Rerun) -> Scenario:
    hide = rerun.hide if isinstance(rerun.hide, bool) else list(rerun.hide)
    data = recording.header.scenario | ({"placebo": hide} if hide else {})
    return resolve_scenario(data, f"a placebo of {recording.header.scenario_name}")


@dataclass(frozen=True)
class StoredPlacebos:
    """Read back, to grade a run again without its agent."""

    recording: Recording
    path: Path
    verify: bool = False

    @property
    def repeats(self) -> int:
        done, end = _read_done(self.path), self.recording.end
        if not (done and end and done.world_sha256 == end.world_sha256):
            raise MissingPlacebo
        return done.repeats

    def get(self, rerun: Rerun) -> Recording:
        path = path_of(self.path, rerun)
        found = resume.load(path)
        if found is None or found.end is None:
            raise MissingPlacebo
        its, own = found.header, self.recording.header
        wanted = scenario_of(self.recording, rerun).sha256
        if (its.scenario_sha256, its.seed, its.agent) != (wanted, own.seed, own.agent):
            raise DataError(f"{path}: this is no placebo of {self.path.name}. Run that again.")
        if self.verify and can_replay(found):
            replay(found)
        return found


def stored(recording: Recording, path: Path, *, verify: bool = False) -> StoredPlacebos | None:
    """The placebos of the recording at `path`, if it was run with any."""
    return StoredPlacebos(recording, path, verify) if folder_of(path).is_dir() else None


def _read_done(recording_path: Path) -> _Done | None:
    try:
        return msgspec.json.decode(done_file(recording_path).read_bytes(), type=_Done)
    except (OSError, ValueError):
        return None
