"""What the benchmarks share: timing a command, finding the peers, and printing a table."""

import argparse
import compileall
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

_SLICE_SECONDS = 3.0

# An installed peer has its bytecode. A checkout has none under PYTHONDONTWRITEBYTECODE.
compileall.compile_dir(Path(__file__).parent.parent / "src", quiet=1)


class Cost(NamedTuple):
    wall_s: float
    # Of the command and every child that it waited for.
    cpu_s: float
    # Of the largest single process.
    peak_mb: float


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--peer-python", default=sys.executable, help="a Python that has the peers installed"
    )
    return parser


def roughtape(*args: object) -> list[str]:
    return [sys.executable, "-m", "roughtape", *map(str, args)]


def cost_of(command: Sequence[str]) -> Cost:
    """The cost of a whole command. It needs `wait4`, so Linux or macOS."""
    start, child = time.perf_counter(), _start(command)
    _, status, usage = os.wait4(child.pid, 0)
    return _cost(child, status, usage, time.perf_counter() - start)


def side_by_side(slow: Sequence[str], quick: Sequence[str]) -> tuple[Cost, Cost]:
    """The cost of a slow command, and the mean cost of a quick one.

    A shared machine's speed can halve from one minute to the next. So the slow command is stopped
    every few seconds while the quick one runs, and both meet the same conditions.
    """
    child, wall_s = _start(slow), 0.0
    costs: list[Cost] = []
    while True:
        os.kill(child.pid, signal.SIGSTOP)
        costs.append(cost_of(quick))
        os.kill(child.pid, signal.SIGCONT)
        start, ended = time.perf_counter(), 0
        while not ended and time.perf_counter() - start < _SLICE_SECONDS:
            time.sleep(0.01)
            ended, status, usage = os.wait4(child.pid, os.WNOHANG)
        wall_s += time.perf_counter() - start
        if ended:
            return _cost(child, status, usage, wall_s), _mean(costs)


def in_turns(*commands: Sequence[str], rounds: int = 3) -> list[Cost]:
    """Each command's mean cost. They take turns, for the same reason."""
    costs = [[cost_of(command) for command in commands] for _ in range(rounds)]
    return [_mean(of_one) for of_one in zip(*costs, strict=True)]


def _mean(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.fmean, zip(*costs, strict=True)))


def _start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _cost(child: "subprocess.Popen[bytes]", status: int, usage: Any, wall_s: float) -> Cost:
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"Status {child.returncode} from: {child.args!r}")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, peak_mb)


def ask(python: str, code: str) -> Any:
    """Run code in another Python, and read the JSON that it prints last."""
    done = subprocess.run([python, "-c", code], stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (columns, ["---"] * len(columns), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
