"""Running a sweep's plays on a Dask cluster, and bringing their files back."""

import queue
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from roughtape._core.errors import InvalidArgument, MissingExtra, RoughtapeError, RunInterrupted
from roughtape._core.recorder import keep_earlier
from roughtape._core.text import shorten
from roughtape._core.version import VERSION
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.episode import placebos
from roughtape._runner.episode.files import make_folder
from roughtape._runner.sweep import remote
from roughtape._runner.sweep.bundle import pack
from roughtape._runner.sweep.tasks import Crashed, Done, Play, Result, Stopped, Task

CONNECT_SECONDS = 10
# Enough waiting tasks for an empty cluster that scales on demand to see the demand.
_MIN_CAPACITY = 8
_RECOUNT_SECONDS = 5.0
_CANCEL_POLL_SECONDS = 1.0


class Cluster:
    def __init__(
        self,
        address: str,
        agent: AgentSpec,
        *,
        ship: Sequence[Path],
        checks: Sequence[str] = (),
        jobs: int | None,
        tell: Callable[[str], None],
    ) -> None:
        if agent.model.budget is not None:
            raise InvalidArgument(
                "--max-tokens and --max-cost hold on one machine only. Drop them, or --scheduler."
            )
        self._address = address
        self._jobs = jobs
        self._name = f"roughtape-{uuid.uuid4().hex}"
        self._tasks: dict[Any, Play] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads, self._recount_at = 0, 0.0
        bundle = pack(agent.ref, ship, checks)
        self._client = _connect(address)
        with self._cluster_errors(), warnings.catch_warnings():
            # Dask would have us scatter a large bundle, but scattered data dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            self._shipment = self._client.submit(
                remote.Shipment, self._name, bundle, key=self._name
            )
            self.capacity()
        if not self._threads:
            tell(f"{address}: the cluster has no worker yet. Waiting for one.")

    def capacity(self) -> int:
        if time.monotonic() >= self._recount_at:
            with self._cluster_errors():
                self._threads = sum(self._client.nthreads().values())
            self._recount_at = time.monotonic() + _RECOUNT_SECONDS
        return self._jobs or max(_MIN_CAPACITY, 2 * self._threads)

    def start(self, task: Task) -> None:
        assert isinstance(task, Play)
        with self._cluster_errors():
            earlier = _earlier(task)
            future = self._client.submit(
                _play_until_cancelled, self._shipment, task, earlier, VERSION, pure=False
            )
        self._tasks[future] = task
        future.add_done_callback(self._ended.put)

    def finished(self, timeout_seconds: float) -> tuple[Task, Result]:
        from distributed import KilledWorker

        future = self._ended.get(timeout=timeout_seconds)
        task = self._tasks.pop(future)
        with self._cluster_errors():
            try:
                result: Result = future.result()
            except KilledWorker:
                result = Crashed("Every worker that tried this run died.")
            future.release()
        if not isinstance(result, Crashed):
            _store(task, result)
        return task, result

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # The cluster may be what failed.
                self._client.cancel(list(self._tasks))
                self._client.run(remote.stop, self._name, on_error="ignore")
        with suppress(Exception):
            self._client.close()

    @contextmanager
    def _cluster_errors(self) -> Iterator[None]:
        try:
            yield
        except RoughtapeError:
            raise
        except (Exception, CancelledError) as cause:
            raise RunInterrupted(
                f"{self._address}: the cluster failed: {type(cause).__name__}: "
                f"{shorten(str(cause), 500)}\nIts scheduler and workers must be running, each "
                f"with roughtape {VERSION} installed."
            ) from None


def _play_until_cancelled(
    shipment: remote.Shipment, play: Play, earlier: dict[str, bytes], version: str
) -> Result:
    """On a worker. When the client is killed, Dask marks its tasks cancelled but lets them run."""
    from distributed import get_worker

    worker = get_worker()
    task, thread = worker.state.tasks[worker.get_current_task()], threading.get_ident()
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_CANCEL_POLL_SECONDS):
            if task.state == "cancelled":
                remote.stop_run(shipment.name, thread)

    threading.Thread(target=watch, daemon=True).start()
    try:
        return remote.play_remotely(shipment, play, earlier, version)
    finally:
        ended.set()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtra.of("--scheduler", "dask") from None
    try:
        if not address.strip():  # Dask would start a cluster of its own.
            raise ValueError("it is empty")
        connect: Any = Client
        return connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as cause:
        raise InvalidArgument(
            f'--scheduler "{shorten(address)}": no Dask scheduler answers there '
            f"({shorten(str(cause), 200)}). Give its address, such as tcp://127.0.0.1:8786."
        ) from None


def _earlier(play: Play) -> dict[str, bytes]:
    path = play.plan.recording_path
    if not (path and play.continues and path.is_file()):
        return {}
    # Another agent's placebos name it by a path that the worker does not have, and cost nothing.
    return {"": path.read_bytes()} | (placebos.files_of(path) if play.plan.agent.is_model else {})


def _store(play: Play, result: Done | Stopped) -> None:
    own, afresh = play.plan.recording_path, not play.continues
    assert own is not None
    files = {own.with_name(play.plan.stem + end): data for end, data in result.files.items()}
    files |= {placebos.folder_of(own) / name: data for name, data in result.placebos.items()}
    for path, data in files.items():
        make_folder(path.parent)
        try:
            if path == own and afresh:
                keep_earlier(path)
                placebos.clear(path)
            # In one step, so that a full disk cannot cut the recording that this one extends.
            draft = path.with_name(f"{path.name}.part")
            draft.write_bytes(data)
            draft.replace(path)
        except OSError as cause:
            raise RunInterrupted(f"{path}: cannot be written: {cause.strerror}.") from None
