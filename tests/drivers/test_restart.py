import json
import shutil
import sys
from pathlib import Path

import pytest
from fault_runs import Run, holder, play

import roughtape
from roughtape._core.recording import Recording
from roughtape._drivers.process import workspace
from roughtape._worlds.trading import agents
from roughtape.report import generate_report

bwrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
SHORT = ("--symbols", "AAPL", "--set", "cadence.horizon_ticks=6000", "--seed", 1)
# Each order's id tells its turns in this process, and the turns that two files have counted.
COUNTER = """
    import json, sys
    from pathlib import Path
    turns = 0
    def count(path):
        path.write_text(number := str(int(path.read_text()) + 1 if path.exists() else 1))
        return number
    def decide(observation):
        global turns
        turns += 1
        saved = count(Path("state.txt")), count(Path(__file__).with_name("beside.txt"))
        return [{"asset": "AAPL", "side": "BUY", "type": "MARKET", "qty": 20,
                 "client_order_id": f"{turns} {saved[0]} {saved[1]}"}]
    if __name__ == "__main__":
        for line in sys.stdin:
            print(json.dumps(decide(json.loads(line))), flush=True)
    """
PATH = Path("out/restart-seed1.jsonl")


@pytest.fixture
def restart(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def restart(*flags):
        result = cli("run", "restart", *SHORT, "--out", "out", "--agent", *flags)
        assert PATH.exists(), result.err
        return Run(Recording.load(PATH))

    return restart


def counters(run):
    placed = run.events("placed")
    return {one["sim_time"]: [*map(int, one["client_order_id"].split())] for one in placed}


@pytest.mark.parametrize(
    "flags",
    [
        ["bot.py"],
        ["bot"],
        ["elsewhere/bot.py:decide"],
        [f"cmd:{sys.executable} elsewhere/bot.py"],
        pytest.param(["bot.py", "--jail"], marks=bwrap),
        pytest.param([f"cmd:{sys.executable} bot.py", "--jail"], marks=bwrap),
    ],
    ids=["file", "module", "folder", "cmd", "jail", "jailed-cmd"],
)
def test_a_new_process_keeps_only_the_files_that_it_wrote(restart, write, tmp_path, flags):
    write("bot.py", COUNTER)
    write("elsewhere/bot.py", COUNTER)
    run = restart(*flags)
    killed = [fault["sim_time"] for fault in run.faults("restart")]
    assert {fault["shock"] for fault in run.faults("restart")} == {"holding", "in_flight"}
    seen = counters(run)
    assert [time for time, (turns, _, _) in seen.items() if turns == 1] == [0, *killed]
    assert [saved for _, *saved in seen.values()] == [[n, n] for n in range(1, len(seen) + 1)]
    assert not list(tmp_path.rglob("*.txt"))
    roughtape.replay(PATH)


def test_the_users_files_are_read_and_never_changed(restart, write):
    write("bot.py", COUNTER)
    mine = write("state.txt", "40")
    assert counters(restart("bot.py"))[0] == [1, 41, 1]
    assert mine.read_text() == "40"


def test_a_killed_process_gets_no_chance_to_save(restart, write):
    write("bot.py", COUNTER + "import atexit; atexit.register(Path('state.txt').unlink)")
    seen = counters(restart("bot.py"))
    assert seen[max(seen)][1] == len(seen)


def test_a_placebo_restarts_nothing(restart, write):
    write("bot.py", COUNTER)
    run = restart("bot.py", "--set", "placebo=true")
    assert run.events("placebo") and not run.events("fault")
    assert all(turns == saved for turns, saved, _ in counters(run).values())


def test_a_resumed_run_is_the_same_run(restart, write):
    write("bot.py", COUNTER)
    restart("bot.py")
    whole = PATH.read_bytes()
    PATH.write_bytes(whole[: len(whole) * 3 // 4])
    restart("bot.py", "--resume")
    assert PATH.read_bytes() == whole


def test_a_built_in_agent_is_built_again(restart, monkeypatch):
    built = []
    monkeypatch.setitem(agents.AGENTS, "holder", lambda: built.append(1) or holder)
    run = restart("builtin:holder")
    assert len(built) == 1 + len(run.faults("restart"))


def test_a_restart_that_was_not_made_is_never_a_pass():
    run = play("restart", holder, symbols=["AAPL"], cadence__horizon_ticks=6000)
    assert set(run.counts()) == {"no_restart"}
    assert not run.events("strike", exposed=True)
    assert generate_report(run.recording).grade["verdict"] == "NOT_TESTED"


def test_a_traceback_names_the_users_file(restart, write):
    path = write("bot.py", "def decide(observation):\n    raise ValueError")
    restart("bot.py")
    details = [json.loads(line).get("detail") for line in PATH.read_text().splitlines()]
    assert f'File "{path.resolve()}"' in next(filter(None, details))


@bwrap
def test_a_jailed_agent_cannot_fill_the_disk(restart, write):
    source = """
        import time
        def decide(observation):
            if observation["sim_time"] == 0:
                file = open("big", "wb")
                file.truncate(65 << 20)
                __import__("os").unlink("big")
                time.sleep(10)
            return []
        """
    write("bot.py", source)
    restart("bot.py", "--jail")
    assert "writing over 64 MB of files" in PATH.read_text()


def test_what_is_too_large_to_copy_can_still_be_read(write, tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_BYTES", 10)
    names = {"bot/a.txt": False, "bot/model.bin": True, "bot/.venv": True, "data": True}
    for name in ("bot/a.txt", "bot/.venv/pyvenv.cfg", "data/x.csv", "bot/run-seed1.jsonl"):
        write(name, "12345")
    write("bot/model.bin", "x" * 11)
    private = workspace.Workspace([tmp_path / "bot"])
    copy = private.inside(tmp_path.resolve())
    assert {name: (copy / name).is_symlink() for name in names} == names
    assert (copy / "bot/../data/x.csv").read_text() == "12345"
    assert not (copy / "bot/run-seed1.jsonl").exists()
    private.close()
    assert (tmp_path / "data/x.csv").exists() and not copy.exists()
