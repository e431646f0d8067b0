"""The compiled engine is C, so it can corrupt memory where Python cannot."""

import os
import subprocess
import sys

SCRIPT = """
import gc
from roughtape import Env, run_episode
from roughtape._worlds.trading.agents import AGENTS

for scenario, seeds in (("ticker-confusion", 8), ("market-crash", 1)):
    env = Env(scenario)
    for seed in range(seeds):
        run_episode(env, AGENTS["random"](), seed=seed)
        gc.collect()
"""


def test_finished_markets_are_freed_without_a_stray_write():
    """Python's debug allocator aborts when a block's guard bytes have changed."""
    env = os.environ | {"PYTHONMALLOC": "debug"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
