import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and sends signals")

# The agent ends with its parent, but could play another turn first if it did not wait for that.
KILL = "(os.kill(os.getppid(), 9), time.sleep(60))"
# In the sweep's third turn of all, once.
KILL_ONCE = f"self.turns == 3 and not os.path.exists('k') and (open('k', 'w'), {KILL})"
HANG = (
    "self.turns == 3 and os.path.exists('hang') and "
    "(open(f'pid-{os.getpid()}-{os.getppid()}', 'w'), time.sleep(60))"
)


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_killed_worker_costs_only_a_retry(cli, market, bot, summary_of):
    sweep = ("run", market, "--agent", bot(KILL_ONCE), "--seeds", "1..2", "--jobs", 1)
    assert cli(*sweep, "--out", "killed", "--fail-on", "fail").status == 0
    assert Path("k").exists()
    cli(*sweep, "--out", "calm")
    assert summary_of("killed") == summary_of("calm")


def test_run_that_kills_every_worker_is_a_row(cli, market, bot, summary_of):
    agent = bot(f"open('log', 'a').write('x') and os.path.getsize('log') <= 3 and {KILL}")
    ran = cli("run", market, "--agent", agent, "--seeds", "1..2", "--jobs", 1)
    assert (ran.status, summary_of(".")["pass_rate"]) == (3, 0.5)
    assert "SIGKILL" in ran.out
    assert cli("report", ".").out == ran.out


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_stopped_sweep_leaves_no_process_and_no_old_result(cli, market, bot, summary_of, name):
    sweep = [
        "run",
        str(market),
        "--agent",
        bot(HANG),
        "--seeds",
        "1..3",
        "--jobs",
        "2",
        "--out",
        "a",
    ]
    cli(*sweep)
    unbroken = summary_of("a")
    Path("hang").touch()
    boot = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from roughtape._frontends.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", boot, *sweep]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as parent:
        try:
            wait_for(lambda: len(list(Path().glob("pid-*"))) == 2)
        finally:
            os.killpg(parent.pid, getattr(signal, name))
        said = parent.communicate(timeout=30)[1].decode()
    pids = [pid for path in Path().glob("pid-*") for pid in path.name.split("-")[1:]]
    wait_for(lambda: not any(map(running, pids)))
    assert "Traceback" not in said
    if name == "SIGINT":
        assert (parent.returncode, "--resume" in said) == (3, True)
        assert not Path("a/market-seed3.html").exists()
    assert not Path("a/summary.json").exists()
    Path("hang").unlink()
    resumed = cli(*sweep, "--resume")
    assert "Resuming" not in resumed.err
    assert summary_of("a") == unbroken


def test_runs_of_one_worker_share_no_state_and_know_no_seed(cli, market):
    Path("spy.py").write_text(
        "import builtins, gc, json, os, random, sys\n"
        "seen = [getattr(builtins, 'left', 0), os.environ.get('LEFT'), random.random()]\n"
        "builtins.left, os.environ['LEFT'] = 1, '1'\n"
        "gc.unfreeze()\n"
        "kinds = {type(one).__name__ for one in gc.get_objects()}\n"
        "given = open('/proc/self/cmdline').read() + open('/proc/self/environ').read()\n"
        "seen += ['Seed' in kinds or 'Plan' in kinds or '417002' in given, hash('a')]\n"
        "print(json.dumps(seen), file=open('log', 'a'))\n"
        "def decide(observation):\n"
        "    return []\n"
    )
    cli("run", market, "--agent", "spy.py", "--seeds", "417001..417003", "--jobs", 1)
    left, variable, draws, knew, hashes = zip(
        *map(json.loads, Path("log").read_text().splitlines()), strict=True
    )
    assert (set(left), set(variable), set(knew)) == ({0}, {None}, {False})
    assert (len(set(draws)), len(set(hashes))) == (3, 1)


def test_what_a_run_leaves_running_ends_before_the_next_and_nothing_older_does(cli, market):
    Path("leaver.py").write_text(
        "import glob, subprocess\n"
        "def state(pid):\n"
        "    try:\n"
        "        return open(f'/proc/{pid}/stat').read().rpartition(') ')[2][0]\n"
        "    except OSError:\n"
        "        return 'Z'\n"
        "asleep = [name for name in glob.glob('pid-*') if state(name[4:]) == 'S']\n"
        "print(len(asleep), file=open('log', 'a'))\n"
        "open(f'pid-{subprocess.Popen([\"sleep\", \"60\"], start_new_session=True).pid}', 'w')\n"
        "def decide(observation):\n"
        "    return []\n"
    )
    with subprocess.Popen(["sleep", "60"]) as older:
        cli("run", market, "--agent", "leaver.py", "--seeds", "1..3", "--jobs", 1)
        survived = older.poll() is None
        older.kill()
    assert survived
    assert Path("log").read_text().split() == ["0"] * 3
    wait_for(lambda: not any(running(path.name[4:]) for path in Path().glob("pid-*")))
