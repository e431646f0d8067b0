import os
import subprocess
import sys

import pytest

from roughtape._drivers.process.same_core import SameCore

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux sets a process's cores")


@pytest.fixture
def agent():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process.pid
        process.kill()


@pytest.mark.parametrize("ending", ["slow turn", "time", "release"])
def test_quick_turns_share_a_core_and_both_get_theirs_back(agent, ending):
    now, all_cores = [0.0], os.sched_getaffinity(0)
    pair = SameCore(agent, lambda: now[0])

    def turns(count, seconds):
        for _ in range(count):
            now[0] += seconds
            pair.turn_ended()
        return os.sched_getaffinity(0), os.sched_getaffinity(agent)

    assert turns(500, 0.01) == turns(120, 0.001) == (all_cores, all_cores)
    ours, theirs = turns(30, 0.001)
    assert ours == theirs and len(ours) == 1
    if ending == "release":
        pair.release()
    count, seconds = {"slow turn": (1, 1.0), "time": (255, 0.001), "release": (0, 0)}[ending]
    assert turns(count, seconds) == (all_cores, all_cores)
