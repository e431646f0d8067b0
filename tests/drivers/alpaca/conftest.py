import shlex
import shutil
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from roughtape._core.jsonio import decode
from roughtape._core.recording import Call, Fault, Recording
from roughtape._drivers.alpaca.output import lines_in

# Monday 8 September 2025 from 9:30 in New York, for two hours.
MORNING = """
    assets = ["ACME"]
    [calendar]
    start = 2025-09-08
    [cadence]
    grid_ticks = 900
    horizon_ticks = 7200
    [venue]
    latency_ticks = 1
    [initial_book."*"]
    levels = 5
    qty_per_level = 100
"""


class Ran(NamedTuple):
    status: int
    err: str
    recording: Recording | None
    card: dict | None

    @property
    def order_times(self):
        calls = (entry for entry in self.recording.entries if isinstance(entry, Call))
        return [call.sim_time for call in calls if call.call == "place_order"]

    @property
    def faults(self):
        return [entry for entry in self.recording.entries if isinstance(entry, Fault)]

    @property
    def lines(self):
        return list(lines_in(self.recording.entries))

    @property
    def said(self):
        return [text for _, text in self.lines]


@pytest.fixture
def bot(cli, write, tmp_path):
    """`bot(source, *flags)` runs a bot through the morning, in the sandbox unless a flag says not.

    The source is the name of a file in `bots`, or the text of one.
    """
    if not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    shutil.copytree(Path(__file__).parent / "bots", tmp_path, dirs_exist_ok=True)
    write("morning.toml", MORNING)

    def bot(source, *flags, command="{python} {script}", scenario="morning.toml", out="out"):
        script = source
        if not source.endswith(".py"):
            script = write("bot.py", "import api, os, sys, time\n" + textwrap.dedent(source)).name
        ref = "alpaca:" + command.format(python=shlex.quote(sys.executable), script=script)
        result = cli("run", scenario, "--agent", ref, "--out", out, *flags)
        path = next(Path(out).glob("*-seed*[0-9].jsonl"), None)
        card = path and decode(path.with_suffix(".json").read_bytes())
        return Ran(result.status, result.err, path and Recording.load(path), card)

    return bot
