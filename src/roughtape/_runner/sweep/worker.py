"""A process that takes tasks one at a time, as pickles on its stdin and stdout.

It is a fresh interpreter on every system, never a fork, and it does not import the caller's
main module. It ends when its stdin closes, so also when its parent is killed.
"""

import _thread
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from roughtape._core.errors import RunInterrupted
from roughtape._drivers.process.child import describe_exit
from roughtape._drivers.python.fork_server import fork_server
from roughtape._runner.signals import interrupt_on_stop_signals
from roughtape._runner.sweep.tasks import Crashed, Result, Stopped, Task, guarded

MAX_ATTEMPTS = 3
# Time for a run to end its agent and leave an INCOMPLETE card.
_EXIT_SECONDS = 5.0
_READY = b"roughtape worker ready\n"
_BOOT = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from roughtape._runner.sweep.worker import serve; serve()"
)
_CLOSED = "The sweep was stopped."


class Worker:
    """One thread calls `run`. Any thread may call `dismiss` and `close`."""

    def __init__(self, cwd: Path | None = None) -> None:
        self._cwd = cwd
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._dismissed = False

    def run(self, task: Task) -> Result:
        """The task's result. If the process dies, the task is tried again in a new one."""
        for attempt in range(MAX_ATTEMPTS):
            try:
                process, fresh = self._running()
            except RunInterrupted as error:
                return Stopped(error)
            assert process.stdin and process.stdout
            ready = not fresh or any(line.endswith(_READY) for line in process.stdout)
            with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
                process.stdin.write(pickle.dumps((task, attempt > 0)))
                process.stdin.flush()
                result: Result = pickle.load(process.stdout)
                return result
            how = describe_exit(_reap(process))
        if not ready:
            return Stopped(RunInterrupted(f"A worker {how} while starting. Try a lower --jobs."))
        return Crashed(f"The run's worker died {MAX_ATTEMPTS} times. The last one {how}.")

    def dismiss(self) -> None:
        """Tell the process to drop its task and end."""
        with self._lock:
            self._dismissed = True
            if self._process and self._process.stdin:
                with suppress(OSError):
                    self._process.stdin.close()

    def close(self) -> None:
        self.dismiss()
        if self._process:
            _reap(self._process)

    def _running(self) -> tuple["subprocess.Popen[bytes]", bool]:
        with self._lock:
            if self._dismissed:
                raise RunInterrupted(_CLOSED)
            if self._process and self._process.returncode is None:
                return self._process, False
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _BOOT, *map(os.path.abspath, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    cwd=self._cwd,
                    # Ctrl-C is the parent's to handle.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            except OSError as cause:
                problem = f"A worker cannot be started: {cause.strerror}. Try a lower --jobs."
                raise RunInterrupted(problem) from None
            return self._process, True


def _reap(process: "subprocess.Popen[bytes]") -> int:
    assert process.stdin and process.stdout
    with suppress(OSError):
        process.stdin.close()
    try:
        process.wait(_EXIT_SECONDS + 1)
    except subprocess.TimeoutExpired:
        process.kill()
    status = process.wait()
    process.stdout.close()
    return status


def serve() -> None:
    gc.set_threshold(100_000)  # A run makes many objects and few cycles.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tasks: queue.SimpleQueue[tuple[Task, bool]] = queue.SimpleQueue()
    try:
        # `_listen` needs it, even where the parent ignores it.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupt_on_stop_signals()
        threading.Thread(target=_listen, args=(inbox, tasks), daemon=True).start()
        outbox.write(_READY)
        with fork_server():
            while True:
                outbox.flush()
                # A wait with no end cannot be interrupted on Windows.
                with suppress(queue.Empty):
                    task, retry = tasks.get(timeout=0.5)
                    outbox.write(pickle.dumps(guarded(partial(task, retry=retry))))
                    gc.collect(1)  # The finished run's order books are cycles.
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    finally:
        os._exit(1)  # The listener holds a lock that an orderly exit would wait for.


def _listen(inbox: BinaryIO, tasks: "queue.SimpleQueue[tuple[Task, bool]]") -> None:
    try:
        with suppress(EOFError):
            while True:
                tasks.put(pickle.load(inbox))
    finally:
        if sys.platform == "win32":
            _thread.interrupt_main()
        else:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        time.sleep(_EXIT_SECONDS)
        os._exit(1)
