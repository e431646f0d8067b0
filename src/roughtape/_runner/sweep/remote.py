"""What runs on a cluster's worker. It shares no disk with the client, and imports no Dask."""

import shutil
import tempfile
import threading
import weakref
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from roughtape._core.errors import InvalidArgument, RoughtapeError
from roughtape._core.recorder import Recorder
from roughtape._core.recording import Recording
from roughtape._core.version import VERSION
from roughtape._runner.episode import placebos
from roughtape._runner.episode.episode import graded, record
from roughtape._runner.sweep.bundle import Bundle
from roughtape._runner.sweep.layout import Slot, peek
from roughtape._runner.sweep.tasks import Play, Result, Stopped, identity_of
from roughtape._runner.sweep.worker import Worker

_LOCK = threading.Lock()
_SITES: "weakref.WeakValueDictionary[str, _Site]" = weakref.WeakValueDictionary()


class Shipment:
    """A sweep's bundle. Each worker unpacks its copy once, and cleans up when Dask drops it."""

    def __init__(self, name: str, bundle: Bundle) -> None:
        self.name = name
        self.bundle = bundle
        self._site: _Site | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Shipment, (self.name, self.bundle)

    def site(self) -> "_Site":
        with _LOCK:
            self._site = _SITES[self.name] = _SITES.get(self.name) or _Site(self.bundle)
            return self._site


class _Site:
    """The unpacked files, and a process for each of the worker's threads that works among them."""

    def __init__(self, bundle: Bundle) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="roughtape-"))
        self._workers: dict[int, Worker] = {}
        self.close = weakref.finalize(self, _clean_up, self.root, self._workers)
        self._cwd = bundle.unpack(self.root)

    def worker(self) -> Worker:
        return self._workers.setdefault(threading.get_ident(), Worker(self._cwd))

    def dismiss(self, thread: int) -> None:
        if worker := self._workers.pop(thread, None):
            worker.close()


def _clean_up(root: Path, workers: dict[int, Worker]) -> None:
    for worker in list(workers.values()):
        worker.close()
    shutil.rmtree(root, ignore_errors=True)


def stop(name: str) -> None:
    """End a sweep's runs on this worker. Dask cannot cancel a task that has started."""
    if site := _SITES.get(name):
        site.close()


def stop_run(name: str, thread: int) -> None:
    """End the one run that this thread of the worker is waiting for."""
    if site := _SITES.get(name):
        site.dismiss(thread)


def play_remotely(
    shipment: Shipment, play: Play, earlier: dict[str, bytes], version: str
) -> Result:
    """`earlier` has what the run goes on from: its placebos by name, and under "" itself."""
    if version != VERSION:
        problem = f"A worker has roughtape {VERSION}, and this machine {version}. Use one version."
        return Stopped(InvalidArgument(problem))
    site = shipment.site()
    ref = shipment.bundle.ref_at(site.root, play.plan.agent.ref)
    checks = tuple(
        replace(check, path=str(site.root / shipment.bundle.moved[check.path]))
        for check in play.plan.checks
    )
    play = replace(play, plan=replace(play.plan, checks=checks))
    with tempfile.TemporaryDirectory(prefix="roughtape-run-") as folder:
        path = Path(folder, "run.jsonl")
        for name, data in earlier.items():
            file = placebos.folder_of(path) / name if name else path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        return site.worker().run(_RemotePlay(play, ref, path))


@dataclass(frozen=True)
class _RemotePlay:
    play: Play
    ref: str
    path: Path

    @property
    def slot(self) -> Slot:
        return self.play.slot

    def __call__(self, *, retry: bool) -> Result:
        asked = self.play.plan
        agent = msgspec.structs.replace(asked.agent, ref=self.ref)
        plan = replace(asked, agent=agent, out=None, record_to=self.path, resume=agent.is_model)
        found = identity_of(agent, plan.scenario.world)
        if found | {"ref": ""} != self.play.identity | {"ref": ""}:
            raise InvalidArgument(
                f"{asked.agent.ref}: a worker lacks this agent, or has another version of it. "
                "Install the same one there, or give its file as --agent."
            )
        try:
            recording = self._as_asked(self._ended() or record(plan))
            report, reruns = graded(plan, recording)
        except RoughtapeError as error:
            text = str(error).replace(str(self.path), str(asked.recording_path))
            paid_for = (agent.is_model or plan.judge) and self.path.is_file()
            kept = ({".jsonl": self.path.read_bytes()}, self._placebos()) if paid_for else ({}, {})
            return Stopped(type(error)(text), *kept)
        files = {
            ".jsonl": _bytes(recording),
            ".json": report.to_json().encode(),
            ".html": report.to_html().encode(),
        }
        return replace(self.play.done(report, reruns), files=files, placebos=self._placebos())

    def _ended(self) -> Recording | None:
        """A run that came with its end, and lacks only placebos."""
        found = peek(self.path)
        return (
            Recording.load(self.path) if found and found[1] and not self.play.plan.judge else None
        )

    def _placebos(self) -> dict[str, bytes]:
        return {
            name: _bytes(self._as_asked(Recording(data.rstrip().split(b"\n"))))
            if name.endswith(".jsonl")
            else data
            for name, data in placebos.files_of(self.path).items()
        }

    def _as_asked(self, recording: Recording) -> Recording:
        """With the agent named as the client names it, not by where it was unpacked."""
        if recording.header.agent == self.play.identity:
            return recording
        recorder = Recorder(msgspec.structs.replace(recording.header, agent=self.play.identity))
        for entry in recording.entries:
            recorder.add(entry)
        if recording.end:
            recorder.add(recording.end)
        return recorder.recording()


def _bytes(recording: Recording) -> bytes:
    return b"\n".join(recording._lines) + b"\n"
