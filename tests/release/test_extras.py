"""Each extra works alone, its absence is explained, and the main job needs none.

`.ci/installs` runs each `works` test where only that extra is installed.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from release.loopback import environment
from release.surface import EXTRAS

OPTIONAL = {
    *("anthropic", "dask", "distributed", "gymnasium", "h5py", "mcp", "minari", "openai"),
    *("openpyxl", "pandas", "pettingzoo", "PIL", "starlette", "uvicorn", "verifiers"),
}
HEAVY = OPTIONAL | {"httpx", "numpy", "scipy", "torch"}

# A use of each extra: a command's arguments, or Python. Port 1 is there to refuse.
USES = {
    "openai": ["run", "calm", "--agent", "openai:m"],
    "anthropic": ["run", "calm", "--agent", "anthropic:m"],
    "broker": ["run", "half-day", "--agent", "alpaca:python bot.py"],
    "mcp": ["mcp", "calm"],
    "dask": ["run", "calm", "--agent", "builtin:flat", "--scheduler", "tcp://127.0.0.1:1"],
    "pandas": "from roughtape.assistant import mock_fetch_with_retry as f; f(['AAPL'])",
    "excel": "import zipfile; z = zipfile.ZipFile('a', 'w'); z.writestr('xl/workbook.xml', '');"
    "z.close(); from roughtape.assistant import Portfolio; Portfolio.from_file('a')",
    "rl": "from roughtape.rl import BarsEnv",
    "pettingzoo": "from roughtape.rl import ParallelBookEnv",
    "minari": "from roughtape.rl import to_minari",
    "verifiers": "import roughtape_verifiers",
}
MAIN = "from roughtape._frontends.cli.main import main; status = main(sys.argv[1:])"


@pytest.fixture
def python(tmp_path, server):
    def python(code, *arguments):
        command = [sys.executable, "-c", f"import sys; {code}", *arguments]
        options = {"cwd": tmp_path, "env": environment(server), "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return python


@pytest.mark.parametrize("extra", ["openai", "anthropic"])
def test_a_model_works(extra, python, server, tiny, tmp_path):
    pytest.importorskip(extra)
    buy = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 100}
    server.script.append(server.Say(calls=[("place_order", buy)]))
    done = python(f"{MAIN}; sys.exit(status)", "run", tiny, "--agent", f"{extra}:m", "--seed", "1")
    assert done.returncode == 0, done.stderr
    card = json.loads((tmp_path / "tiny-seed1.json").read_bytes())
    # 100 shares bought at 10002 and marked at 10000.
    assert card["metrics"]["pnl"]["net_cents"] == -200
    assert card["usage"]["calls"] == len(server.requests) == 10


@pytest.mark.parametrize("extra", ["dask"])
def test_a_cluster_works(extra, cli, cluster):
    sweep = ("run", "calm", "--agent", "builtin:equal-weight", "--seeds", "1..2")
    done = cli(*sweep, "--scheduler", cluster.scheduler_address, "--out", "there")
    assert done.status == 0, done.err
    assert cli(*sweep, "--jobs", 1, "--out", "here").status == 0
    assert Path("there/summary.json").read_bytes() == Path("here/summary.json").read_bytes()


@pytest.mark.parametrize("extra", ["pandas"])
def test_a_data_frame_works(extra):
    pytest.importorskip(extra)
    from roughtape.assistant import MOCK_LAST_CLOSE, mock_fetch_with_retry

    frame = mock_fetch_with_retry(["AAPL"])["AAPL"]
    assert frame["Close"].iloc[-1] == pytest.approx(MOCK_LAST_CLOSE["AAPL"])


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_missing_extra_names_its_install_command(extra, python):
    hide = f"sys.modules.update(dict.fromkeys({sorted(OPTIONAL)}))"
    if isinstance(use := USES[extra], list):
        done = python(f"{hide}; {MAIN}; sys.exit(status)", *use)
        assert done.returncode == 2 and "Traceback" not in done.stderr
    else:
        done = python(f"{hide}; {use}")
        assert "MissingExtra: " in done.stderr.splitlines()[-1]
    assert re.search(rf'pip install "\S+\[{extra}\]"', done.stderr.splitlines()[-1])


@pytest.mark.parametrize(
    "command",
    ["--version", "--help", "list", "list --json", "run flash-crash --agent builtin:careful"],
)
def test_the_first_commands_load_no_heavy_module(command, python):
    listing = "import atexit; atexit.register(lambda: print(*sys.modules))"
    done = python(f"{listing}; {MAIN}; sys.exit(status)", *command.split())
    assert done.returncode == 0, done.stderr
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "roughtape" in loaded and loaded & HEAVY == set()
