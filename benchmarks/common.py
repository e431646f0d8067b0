"""What the benchmarks share: timing a command, finding the peers, and printing a table."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Cost:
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


def cost_of(command: Sequence[str], *, repeats: int = 1) -> Cost:
    """The median cost of a whole command. It needs `wait4`, so Linux or macOS."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise SystemExit(f"Status {child.returncode} from: {' '.join(command)}")
        peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        costs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_mb))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def ask(python: str, code: str) -> Any:
    """Run code in another Python, and read the JSON that it prints last."""
    done = subprocess.run([python, "-c", code], stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (columns, ["---"] * len(columns), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
