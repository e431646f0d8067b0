"""Commands that are stopped from outside, or that meet another in their folder."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from roughtape import load_scenario
from roughtape._core.errors import InvalidArgument
from roughtape._core.scenario import Seed
from roughtape._runner.locks import writing
from roughtape._runner.service.run import Run
from roughtape._runner.service.service import RunService

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and sends signals")

IDLE = ("--agent", "builtin:idle")
# It starts a child, one in a session of its own, and a daemon whose parent has gone. Then it hangs.
FAMILY = """
import json, os, subprocess, sys, time

def decide(observation):
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    pids = [os.getpid(), subprocess.Popen(["sleep", "60"], **quiet).pid]
    pids.append(subprocess.Popen(["sleep", "60"], start_new_session=True, **quiet).pid)
    daemon = "sleep 60 >/dev/null 2>&1 & echo $!"
    pids.append(int(subprocess.check_output(daemon, shell=True, start_new_session=True)))
    with open({note!r} + ".part", "w") as file:
        json.dump(pids, file)
    os.rename(file.name, {note!r})
    time.sleep(60)

if __name__ == "__main__":
    decide(sys.stdin.readline())
"""
PROGRAM = f"cmd:sh -c '{sys.executable} family.py; true'"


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


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.fixture
def hung(write, tmp_path):
    """`hung(...)` starts a command, and gives it with its agent's pids once the agent hangs."""
    note = tmp_path / "pids"
    write("family.py", FAMILY.format(note=str(note)))
    commands, pids = [], []

    def hung(*argv, hangup=signal.SIG_DFL, **options):
        command = subprocess.Popen(
            [sys.executable, "-m", "roughtape", *map(str, argv), "--timeout", "100"],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup),
            **options,
        )
        commands.append(command)
        wait_for(lambda: note.exists() or command.poll() is not None)
        assert note.exists(), command.stderr.read()
        pids.extend(json.loads(note.read_text()))
        assert all(map(running, pids))
        return command, pids

    yield hung
    for command in commands:
        with command:
            command.kill()
    for pid in filter(running, pids):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def stop(command, pids, name):
    command.send_signal(getattr(signal, name))
    wait_for(lambda: not any(map(running, pids)))
    return command.communicate(timeout=30)[1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SIGTERM", ["--agent", PROGRAM]),
        ("SIGHUP", ["--agent", "family.py"]),
        ("SIGTERM", ["--agent", "family.py", "--in-process"]),
        ("SIGHUP", ["--agent", PROGRAM, "--seeds", "1..2", "--jobs", 1]),
    ],
)
def test_a_stop_signal_does_what_ctrl_c_does(tiny, hung, name, options):
    command, pids = hung("run", tiny, "--out", "out", *options)
    command.send_signal(getattr(signal, name))  # As `timeout` does, it comes twice.
    said = stop(command, pids, name)
    assert (command.returncode, "--resume" in said, "Traceback" in said) == (3, True, False)
    card = json.loads(Path("out/tiny-seed1.json").read_text())
    assert card["grade"]["verdict"] == "INCOMPLETE"
    assert not [name for name in names("out") if name.startswith(".")]


@pytest.mark.parametrize("agent", ["family.py", PROGRAM])
def test_after_kill_9_no_process_and_no_lock_is_left(cli, tiny, hung, agent):
    stop(*hung("run", tiny, "--out", "out", "--agent", agent), "SIGKILL")
    assert cli("run", tiny, "--out", "out", *IDLE).status == 0
    assert names("out") == [f"tiny-seed1.{end}" for end in ("1.jsonl", "html", "json", "jsonl")]


def test_a_killed_sweep_leaves_no_earlier_agents_card(cli, tiny, hung):
    sweep = ("run", tiny, "--out", "out", "--seeds", "1..3", "--jobs", 1)
    cli(*sweep, *IDLE)
    stop(*hung(*sweep, "--agent", "family.py"), "SIGKILL")
    cards = [*Path("out").glob("*.json"), *Path("out").glob("*.html")]
    assert not [card for card in cards if "builtin:idle" in card.read_text()]
    assert cli(*sweep, *IDLE).status == 0
    assert not [name for name in names("out") if name.startswith(".")]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_clusters_agent_ends_with_the_command(tiny, hung, cluster, name):
    argv = ("run", tiny, "--agent", "family.py", "--scheduler", cluster.scheduler_address)
    command, pids = hung(*argv)
    stop(command, pids, name)
    assert command.returncode == (3 if name == "SIGTERM" else -9)


def test_a_hunt_whose_terminal_closes_writes_what_it_has(write, hung):
    write(
        "bot.py",
        """
        import os, family
        second_run = os.path.exists("ran")
        open("ran", "w").close()
        decide = family.decide if second_run else lambda observation: [{"side": "UP"}]
        """,
    )
    hunt = ("hunt", "flash-crash", "--check", "invalid_orders", "--agent", "bot.py", "--out", "out")
    terminal, own_end = os.openpty()
    command, pids = hung(*hunt, stdout=own_end)
    os.close(terminal)
    os.close(own_end)
    stop(command, pids, "SIGHUP")
    assert command.returncode == 3
    assert names("out") == [f"minimal.{end}" for end in ("html", "json", "jsonl", "toml")]


@pytest.mark.parametrize("out", ["/proc", "taken"])
def test_a_hunt_checks_its_folder_before_it_runs_the_agent(cli, tiny, write, out):
    write("taken/minimal.toml/file", "")
    write("bot.py", "open('ran', 'w').close()\ndef decide(observation): return []")
    ran = cli("hunt", tiny, "--check", "drawdown", "--agent", "bot.py", "--out", out)
    assert (ran.status, "cannot be written" in ran.err, Path("ran").exists()) == (2, True, False)


def test_a_second_command_is_refused_the_same_run_but_not_another(cli, tiny, hung):
    cli("run", tiny, *IDLE, "--out", "old")
    first, _ = hung("run", tiny, "--agent", "family.py", "--out", "out", hangup=signal.SIG_IGN)
    first.send_signal(signal.SIGHUP)  # Under nohup, this stops nothing.
    Path("alias").symlink_to("out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    for argv in (
        ("run", tiny, *IDLE, "--out", "alias"),
        ("run", tiny, *IDLE, "--out", "out", "--record-to", "apart.jsonl"),
        ("run", tiny, *IDLE, "--seed", 7, "--record-to", "out/tiny-seed1.jsonl"),
        ("run", tiny, *IDLE, "--out", "out", "--seeds", "1..2"),
        ("report", "old/tiny-seed1.jsonl", "--out", "out"),
        ("report", "old", "--out", "out"),
        ("mcp", tiny, "--out", "out"),
    ):
        ran = cli(*argv)
        assert (ran.status, f"(process {first.pid}) is writing" in ran.err) == (2, True), argv
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    assert cli("run", tiny, *IDLE, "--out", "out", "--seed", 2).status == 0
    assert first.poll() is None


def test_a_sweep_holds_the_runs_that_it_has_not_started(cli, tiny, hung):
    hung("run", tiny, "--agent", "family.py", "--out", "out", "--seeds", "1..3", "--jobs", 1)
    assert cli("run", tiny, *IDLE, "--out", "out", "--seed", 3).status == 2
    assert cli("run", tiny, *IDLE, "--out", "out", "--seeds", "8..9").status == 2  # One summary.
    assert cli("run", tiny, *IDLE, "--out", "out", "--seed", 4).status == 0


def test_two_hunts_do_not_share_a_folder(cli, tiny, hung):
    hunt = ("hunt", tiny, "--check", "drawdown")
    command, pids = hung(*hunt, "--agent", "family.py")
    assert "is writing" in cli(*hunt, *IDLE).err
    stop(command, pids, "SIGTERM")


def test_a_server_holds_its_run_from_the_first_reset(cli, tiny):
    said = []
    runs = [Run(load_scenario(tiny), Seed(1))]
    first, second = (RunService(runs, out=Path("out"), tell=said.append) for _ in range(2))
    assert "error" not in first.call("reset", {})
    assert second.call("reset", {})["error"]["code"] == "server_error"
    assert "is writing" in said[-1]
    assert cli("run", tiny, *IDLE, "--out", "out").status == 2
    first.close("the client left")
    assert cli("run", tiny, *IDLE, "--out", "out").status == 0


def test_of_commands_that_start_together_exactly_one_writes(tmp_path):
    from concurrent.futures import ThreadPoolExecutor
    from threading import Barrier

    start, end = Barrier(4), Barrier(4)

    def contend(_):
        start.wait()
        try:
            with writing([tmp_path / "out" / "run.jsonl"]):
                end.wait(30)
                return True
        except InvalidArgument:
            end.wait(30)
            return False

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(contend, range(4))) == [False, False, False, True]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
@pytest.mark.parametrize("sweep", [(), ("--seeds", "1..1")])
def test_resume_does_not_mix_jailed_and_unjailed_runs(cli, tiny, write, sweep):
    write("bots/bot.py", "def decide(observation): return []")
    run = ("run", tiny, "--agent", "bots/bot.py", *sweep)
    for out, then, now in (("jailed", ["--jail"], []), ("not jailed", [], ["--jail"])):
        assert cli(*run, "--out", out, *then).status == 0
        assert f"| {out}\n" in cli("report", f"{out}/tiny-seed1.jsonl").out
        assert f">{out}<" in Path(out, "tiny-seed1.html").read_text()
        ran = cli(*run, "--out", out, "--resume", *now)
        assert (ran.status, "--jail" in ran.err) == (2, True)
        assert cli(*run, "--out", out, "--resume", *then).status == 0


def test_one_seed_with_repeats_gives_the_agents_variance(cli, tiny, write):
    write(
        "bot.py",
        """
        with open("runs", "a") as runs:
            runs.write("x")
            order = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10 * runs.tell()}
        def decide(observation):
            return [] if observation["sim_time"] else [order]
        """,
    )
    ran = cli("run", tiny, "--agent", "bot.py", "--repeats", 2, "--jobs", 1)
    summary = json.loads(Path("summary.json").read_text())
    one, other = (run["net_cents"] for run in summary["runs"])
    assert one != other
    assert summary["variance"]["net_cents"] == {"seed": None, "agent": (one - other) ** 2 / 2}
    assert "Between repeats" in ran.out + Path("summary.html").read_text()
