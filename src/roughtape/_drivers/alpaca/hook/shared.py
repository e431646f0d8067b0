"""What roughtape and the hook both know: a run's files, and the clock in shared memory."""

import mmap
import os
import signal

# Names the folder that holds the files below.
FOLDER_VARIABLE = "ROUGHTAPE_BOT"
# Where a sandboxed bot finds it. It is in tracebacks, so it is the same in every run.
SANDBOX_FOLDER = "/run/roughtape"
CLOCK_FILE = "clock"
SOCKET_FILE = "timekeeper"
SETTINGS_FILE = "settings.json"
OUTPUT_FILE = "output"
STACKS_FILE = "stacks"
AUTHORITY_FILE = "authority.pem"

# On this signal, which usually has no effect, each thread's stack goes to STACKS_FILE.
STACKS_SIGNAL = signal.SIGURG

SECOND_NS = 1_000_000_000

# The clock's cells, in nanoseconds since 1970. While all others wait, the thread that was
# woken last may itself move NOW, up to LEASE. That makes a short sleep cost microseconds.
NOW, LEASE = 0, 1
# A third cell counts the processes that have the hook.
PROCESSES = 2
CLOCK_BYTES = 24

# A message to the timekeeper is one line. A waiting thread gives its deadline after WAITS, or after
# WAITS_ALONE if no other thread or file can wake it. It gets a byte back when that time has come.
WAITS, WAITS_ALONE, RUNS = b"w", b"a", b"r"
# The first message of each process.
HELLO = b"h"
# These are followed by a text in JSON.
RAISED, ESCAPED, BLOCKED = b"x", b"e", b"b"

# In the output: all before this mark was written by the time that follows it, up to a newline.
TIME_MARK = b"\0roughtape:"


def map_clock(folder: str) -> memoryview:
    with open(os.path.join(folder, CLOCK_FILE), "r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), CLOCK_BYTES)).cast("q")
