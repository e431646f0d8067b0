"""Each property is shown by one small agent, which succeeds when it is not jailed."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import roughtape
from roughtape import AgentError

ROOT = Path(__file__).parents[2]
SCENARIO = Path(roughtape.__file__).parent / "_worlds/trading/scenarios/flash-crash.toml"
bwrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")


def attempts(**statements):
    """An agent that replies with the names of the statements that did not raise."""
    return f"""
import os, socket, sys
def decide(observation):
    done = []
    for name, statement in {statements!r}.items():
        try:
            exec(statement)
            done.append(name)
        except (OSError, MemoryError, AssertionError, ImportError):
            pass
    return done
"""


def both(drive, source, **options):
    """What the agent could do in the jail, and outside it."""
    jailed = drive(source, turns=1, jail=True, **options)
    assert jailed.codes == []
    return jailed.replies[0], drive(source, turns=1).replies[0]


@bwrap
def test_agent_reads_code_and_nothing_else(drive, write, monkeypatch):
    monkeypatch.setenv("BROKER_KEY", "sesame")
    for name in (".env", "mine.toml", "old-seed1.jsonl", "old-seed1.json", "run.sh", "lib/x.csv"):
        write(name, "secret")
    write("sibling.py", "")
    write("lib/deep/module.py", "")
    Path("notes.py").symlink_to("mine.toml")
    own_command = Path("/proc/self/cmdline").read_bytes()
    allowed = {
        "sibling": "import sibling, lib.deep.module",
        "fees": "import roughtape.events as events; events.trading_fee('kalshi', 0.5, 1)",
        "packages": "import numpy; from roughtape import Agent, BUY",
    }
    denied = {name: f"open({name!r}).read()" for name in (".env", "mine.toml", "run.sh")} | {
        "recording": "open('old-seed1.jsonl').read()",
        "card": "open('old-seed1.json').read()",
        "data": "open('lib/x.csv').read()",
        "link": "open('notes.py').read()",
        "names": "assert 'mine.toml' in os.listdir()",
        "bundled": f"open({str(SCENARIO)!r}).read()",
        "environment": "assert 'BROKER_KEY' in os.environ",
        "parent": f"assert open('/proc/{os.getpid()}/cmdline', 'rb').read() == {own_command!r}",
    }
    assert both(drive, attempts(**allowed, **denied)) == ([*allowed], [*allowed, *denied])


@bwrap
def test_no_process_in_the_jail_holds_the_parents_settings(drive, monkeypatch):
    monkeypatch.setenv("BROKER_KEY", "sesame")
    source = """
        import contextlib, glob, os, stat
        def decide(observation):
            seen = b""
            for path in glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline"):
                with contextlib.suppress(PermissionError):
                    seen += open(path, "rb").read()
            return [b"bot.py" in seen, b"sesame" in seen, stat.S_ISFIFO(os.fstat(2).st_mode)]
    """
    assert drive(source, turns=1, jail=True).replies == [[True, False, True]]


@bwrap
def test_agent_writes_only_to_a_small_scratch_folder(drive, tmp_path):
    source = attempts(
        scratch="import tempfile; tempfile.TemporaryFile().write(b'x')",
        much="import tempfile; tempfile.TemporaryFile().write(bytes(80 << 20))",
        here="open('made', 'w').close()",
        itself="open('bot.py', 'a').close()",
    )
    assert drive(source, turns=1, jail=True).replies == [["scratch"]]
    assert not (tmp_path / "made").exists()
    assert drive(source, turns=1).replies == [["scratch", "much", "here", "itself"]]


@bwrap
def test_agent_has_no_network(drive):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = attempts(connect=f"socket.create_connection({listener.getsockname()}, 5)")
        assert both(drive, source) == ([], ["connect"])


@bwrap
def test_memory_is_capped(drive):
    source = attempts(small="bytearray(20 << 20)", large="bytearray(200 << 20)")
    assert both(drive, source, jail_memory_mb=128) == (["small"], ["small", "large"])


@bwrap
def test_memory_cap_is_for_all_of_its_processes_together(drive):
    source = """
        import os, time
        def decide(observation):
            if observation["sim_time"] == 0:
                os.fork(), os.fork()
                held = os.urandom(1 << 20) * 50
                time.sleep(20)
            return "well"
    """
    run = drive(source, turns=2, jail=True, jail_memory_mb=128)
    assert (run.codes, run.replies) == (["crashed"], ["well"])
    assert "--jail-memory" in run.faults[0].message


@bwrap
def test_faults_prints_and_tools_work_as_outside(drive, write, capfd):
    write("desk/__init__.py", "")
    write(
        "desk/bot.py",
        """
        import os, time
        def answer(question, tools):
            total = tools.call("add", a=1)["sum"]
            print("hello\\x1b[2J")
            return total
        def decide(observation):
            [lambda: os._exit(7), lambda: time.sleep(60), lambda: 1 / 0][observation["sim_time"]]()
        """,
    )
    assert drive(ref="desk.bot", style="answer", turns=1, jail=True).replies == [1]
    assert "hello\\x1b[2J" in capfd.readouterr().err
    run = drive(ref="desk/bot.py", jail=True, timeout_seconds=1)
    assert run.codes == ["crashed", "timeout", "exception"]


@bwrap
def test_named_files_can_be_read(drive, write):
    write("model/weights.bin", "1")
    write("model/config.toml", "layers = 2")
    write("table.csv", "2")
    source = attempts(
        folder="open('model/weights.bin').read()",
        file="open('table.csv').read()",
        write="open('table.csv', 'a')",
    )
    run = drive(source, turns=1, jail=True, jail_paths=("model", "table.csv"))
    assert run.replies == [["folder", "file"]]


@bwrap
def test_named_folder_may_hold_the_agent_and_links_lead_nowhere_else(drive, write):
    write("entry/src/data.csv", "1")
    write("entry/src/bot.py", attempts(data="open('entry/src/data.csv')", keys="import keys"))
    Path("entry/src/keys.py").symlink_to(write("private/keys.py", "KEY = 1"))
    options = {"ref": "entry/src/bot.py", "turns": 1}
    assert drive(**options).replies == [["data", "keys"]]
    assert drive(**options, jail=True).replies == [[]]
    assert drive(**options, jail=True, jail_paths=("entry",)).replies == [["data"]]


@bwrap
def test_jail_read_cannot_give_the_test_away(cli, write, tiny):
    def refusal(*flags):
        result = cli("run", tiny, "--agent", "bot.py", "--jail", *flags)
        assert result.status == 2
        return result.err

    write("bot.py", "def decide(observation): return []")
    write("keys/.env", "KEY=1")
    Path("data").mkdir()
    cli("run", tiny, "--agent", "builtin:idle", "--out", "old", "--record-to", "tapes/tape")
    assert "working directory" in refusal("--jail-read", ".")
    assert "a scenario" in refusal("--jail-read", tiny)
    assert "secrets" in refusal("--jail-read", "keys")
    assert "a card" in refusal("--jail-read", "old")
    assert "a recording" in refusal("--jail-read", "tapes")
    assert "no such file" in refusal("--jail-read", "nowhere")
    assert "could read this recording" in refusal("--jail-read", "data", "--out", "data/runs")


@bwrap
def test_working_directory_inside_a_library_folder_is_hidden_too(drive, tmp_path, monkeypatch):
    project = tmp_path / "site-packages/project"
    project.mkdir(parents=True)
    (project / "mine.toml").touch()
    (project / "bot.py").write_text(attempts(read="open('mine.toml')", list="os.listdir('..')"))
    monkeypatch.syspath_prepend(project.parent)
    monkeypatch.chdir(project)
    assert drive(turns=1, jail=True).replies == [["list"]]


@bwrap
def test_jail_is_named_on_the_card_and_changes_nothing_else(cli):
    cards = []
    for flags in ([], ["--jail"]):
        command = ["run", "flash-crash", "--agent", ROOT / "examples/good_agent.py", *flags]
        assert cli(*command, "--set", "cadence.grid_ticks=60").status == 0
        cards.append(json.loads(next(Path().glob("*.json")).read_text()))
    assert cards[1]["identity"]["agent"].pop("jail") is True
    assert cards[0] == cards[1]


@bwrap
@node
@pytest.mark.parametrize("ref", ["cmd:node bot/main.js", "cmd:bot/main.js"])
def test_node_agent_finds_its_modules_and_no_more(drive, write, ref):
    write("node_modules/two/index.js", "module.exports = require('./n.json')")
    write("node_modules/two/n.json", "2")
    write("bot/lib/three.js", "module.exports = 3")
    write("bot/old-seed1.json", "{}")
    script = """\
        #!/usr/bin/env node
        const card = require("fs").existsSync("bot/old-seed1.json");
        const reply = JSON.stringify([require("two"), require("./lib/three"), card]);
        process.stdin.on("data", () => console.log(reply));
    """
    write("bot/main.js", script).chmod(0o755)
    assert drive(ref=ref, turns=1, jail=True, timeout_seconds=30).replies == [[2, 3, False]]


@bwrap
def test_python_as_a_command_keeps_its_virtual_environment(drive, write):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    packages = next(Path("env/lib").glob("*/site-packages"))
    write(packages / "five.py", "N = 5")
    write(packages / "roughtape/_core/recording.py", "")
    bundled = write(packages / "roughtape/scenarios/crash.toml", "")
    source = f"import five, os\ninput(); print([five.N, int(os.path.exists({str(bundled)!r}))])"
    assert drive(source, ref="cmd:env/bin/python bot.py", turns=1, jail=True).replies == [[5, 0]]


@pytest.mark.parametrize("ref", ["builtin:idle", "openai:m", "anthropic:m", "http://a:pw@[::1]"])
def test_agent_that_cannot_be_confined_is_refused(cli, tiny, ref):
    result = cli("run", tiny, "--agent", ref, "--jail")
    assert result.status == 2
    assert "cannot confine" in result.err
    assert "pw" not in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
@pytest.mark.parametrize("ref", ["bot.py", f"cmd:{shlex.quote(sys.executable)} bot.py"])
def test_agent_is_not_run_without_a_working_bubblewrap(drive, write, monkeypatch, tmp_path, ref):
    monkeypatch.setenv("PATH", str(tmp_path / "tools"))
    source = "open('ran', 'w')"
    with pytest.raises(AgentError, match="needs bubblewrap"):
        drive(source, ref=ref, jail=True)
    script = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"
    write("tools/bwrap", script).chmod(0o755)
    with pytest.raises(AgentError, match=r"cannot start.*No permissions"):
        drive(source, ref=ref, jail=True)
    assert not Path("ran").exists()
