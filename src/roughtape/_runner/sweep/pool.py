"""Running tasks on this machine, and the loop that keeps any executor busy."""

import math
import os
import queue
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from roughtape._runner.sweep.tasks import Result, Task, guarded
from roughtape._runner.sweep.worker import Worker

_TICK_SECONDS = 0.5


class Executor(Protocol):
    def capacity(self) -> int:
        """How many tasks may be under way."""

    def start(self, task: Task) -> None: ...

    def finished(self, timeout_seconds: float) -> tuple[Task, Result]:
        """The next task to end, or queue.Empty."""

    def close(self) -> None:
        """Drop whatever is under way, and leave no process behind."""


def results(
    executor: Executor, tasks: Iterable[Task], tick: Callable[[], None]
) -> Iterator[tuple[Task, Result]]:
    """Each task with its result, as they end. A task is taken only when there is room for it."""
    waiting = iter(tasks)
    under_way = 0
    while True:
        while under_way < executor.capacity() and (task := next(waiting, None)):
            executor.start(task)
            under_way += 1
        if not under_way:
            return
        with suppress(queue.Empty):
            yield executor.finished(_TICK_SECONDS)
            under_way -= 1
        tick()


class Pool:
    """Worker processes, started as they are needed. A thread waits on each."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._workers: list[Worker] = []
        self._under_way = 0
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._results: queue.SimpleQueue[tuple[Task, Result]] = queue.SimpleQueue()

    def capacity(self) -> int:
        return self._jobs

    def start(self, task: Task) -> None:
        self._under_way += 1
        if self._under_way > len(self._workers):
            self._workers.append(worker := Worker())
            threading.Thread(target=self._attend, args=(worker,), daemon=True).start()
        self._tasks.put(task)

    def finished(self, timeout_seconds: float) -> tuple[Task, Result]:
        found = self._results.get(timeout=timeout_seconds)
        self._under_way -= 1
        return found

    def close(self) -> None:
        for worker in self._workers:
            worker.dismiss()
            self._tasks.put(None)
        for worker in self._workers:
            worker.close()

    def _attend(self, worker: Worker) -> None:
        while task := self._tasks.get():
            self._results.put((task, guarded(partial(worker.run, task))))


class InProcess:
    """For `--in-process`: one task at a time, here, where a debugger can stop it."""

    def capacity(self) -> int:
        return 1

    def start(self, task: Task) -> None:
        before = set(sys.modules)
        try:
            self._last = task, guarded(partial(task, retry=False))
        finally:
            # The agent's own modules hold its state. Installed ones may not bear a second import.
            for name in set(sys.modules) - before:
                if _is_users(getattr(sys.modules[name], "__file__", None)):
                    del sys.modules[name]

    def finished(self, timeout_seconds: float) -> tuple[Task, Result]:
        return self._last

    def close(self) -> None:
        pass


def _is_users(file: str | None) -> bool:
    if not file or not file.endswith(".py"):
        return False
    installed = (sysconfig.get_path("stdlib"), Path(__file__).parents[2])
    path = Path(file)
    return {"site-packages", "dist-packages"}.isdisjoint(path.parts) and not any(
        path.is_relative_to(folder) for folder in installed
    )


def usable_cores() -> int:
    """The cores that this process may run on, within a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return max(1, min(cores, math.ceil(quota / period)))
    return cores
