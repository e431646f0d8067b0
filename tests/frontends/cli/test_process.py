"""What only shows from outside: signals, pipes and imports."""

import os
import signal
import subprocess
import sys

import pytest

ROUGHTAPE = [sys.executable, "-m", "roughtape"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals, and Linux's death signal")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 3), ("SIGKILL", -9)])
def test_stuck_agent_ends_with_the_command(tiny, write, name, status):
    write("bot.py", "def decide(o):\n    print('stuck')\n    sum(range(10**10))")
    with subprocess.Popen(
        [*ROUGHTAPE, "run", tiny, "--agent", "bot.py"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        assert command.stderr.readline() == b"stuck\n"
        command.send_signal(getattr(signal, name))
        # The agent shares this pipe, so it closes only when the agent has gone too.
        _, err = command.communicate(timeout=20)
    assert command.returncode == status
    assert b"Traceback" not in err


def test_closed_pipe_does_not_hide_a_failed_gate(tiny):
    reader, writer = os.pipe()
    os.close(reader)
    argv = [*ROUGHTAPE, "run", tiny, "--agent", "builtin:idle", "--fail-on", "fail"]
    done = subprocess.run(argv, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 1
    assert b"Error" not in done.stderr


@pytest.mark.parametrize("argv", [["list"], ["run", "tiny.toml", "--agent", "builtin:idle"]])
def test_main_job_imports_nothing_heavy(tiny, argv):
    source = (
        "import sys; from roughtape._frontends.cli.main import main; "
        f"sys.exit(main({argv}) or sorted({{'numpy', 'httpx', 'asyncio'}} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
