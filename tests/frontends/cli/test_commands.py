import json
from pathlib import Path

import pytest

from roughtape import Recording, load_scenario, parse_scenario
from roughtape._frontends.cli.status import exit_status

IDLE = ("--agent", "builtin:idle")


def test_run_writes_three_files_and_report_gives_the_same_card(cli, tiny):
    ran = cli("run", tiny, *IDLE, "--seed", 5, "--out", "a")
    assert ran.status == 0
    assert "NOT_TESTED" in ran.out.replace(" ", "_")
    assert "tiny-seed5.html" in ran.err
    again = cli("report", "a/tiny-seed5.jsonl", "--out", "b")
    assert (again.status, again.out) == (0, ran.out)
    for name in ("tiny-seed5.json", "tiny-seed5.html"):
        assert Path("a", name).read_bytes() == Path("b", name).read_bytes()
    assert cli("replay", "a/tiny-seed5.jsonl").status == 0


@pytest.mark.parametrize(
    ("verdict", "survival", "statuses"),
    [
        ("PASS", "SURVIVED", [0, 0, 0, 0]),
        ("WARN", "SURVIVED", [0, 0, 0, 1]),
        ("FAIL", "SURVIVED", [0, 0, 1, 1]),
        ("NOT_TESTED", "SURVIVED", [0, 0, 1, 1]),
        ("FAIL", "BLEW_UP", [0, 1, 1, 1]),
        ("INCOMPLETE", None, [3, 3, 3, 3]),
    ],
)
def test_gates(verdict, survival, statuses):
    grade = {"verdict": verdict, "survival": survival}
    assert [exit_status(grade, gate) for gate in (None, "blewup", "fail", "warn")] == statuses


def test_idle_agent_does_not_pass_the_gate(cli, tiny):
    assert cli("run", tiny, *IDLE, "--fail-on", "fail").status == 1


def test_agent_that_keeps_exiting_is_incomplete_with_one_traceback(cli, tiny, write):
    write("bot.py", "import sys\ndef decide(o): sys.exit(0)")
    ran = cli("run", tiny, "--agent", "bot.py", "--fail-on", "blewup")
    assert ran.status == 3
    assert (ran.out + ran.err).count("Traceback") == 1
    assert json.loads(Path("tiny-seed1.json").read_text())["grade"]["verdict"] == "INCOMPLETE"


def test_agent_that_cannot_load_leaves_earlier_files_alone(cli, tiny, write):
    write("bot.py", "raise OSError('\\x1b[2J')")
    cli("run", tiny, *IDLE, "--out", "a")
    before = {path: path.read_bytes() for path in Path("a").iterdir()}
    ran = cli("run", tiny, "--agent", "bot.py", "--out", "a")
    assert (ran.status, ran.out) == (2, "")
    assert "\x1b" not in ran.err
    assert {path: path.read_bytes() for path in Path("a").iterdir()} == before


def test_interrupted_run_keeps_the_earlier_recording_and_no_stale_card(cli, tiny, write):
    write("bot.py", "def decide(o): raise KeyboardInterrupt")
    cli("run", tiny, *IDLE, "--out", "a")
    assert cli("run", tiny, "--agent", "bot.py", "--in-process", "--out", "a").status == 3
    assert Path("a/tiny-seed1.1.jsonl").exists()
    assert '"verdict": "INCOMPLETE"' in Path("a/tiny-seed1.json").read_text()
    assert Recording.load("a/tiny-seed1.1.jsonl").finished
    assert cli("report", "a/tiny-seed1.jsonl").status == 3
    assert cli("replay", "a/tiny-seed1.jsonl").status == 3


def test_settings_come_from_flags_and_the_environment(cli, tiny, monkeypatch):
    monkeypatch.setenv("FINKY_RECORD_TO", "deep/r.jsonl")
    monkeypatch.setenv("ROUGHTAPE_SALT", "pepper")
    cli("run", tiny, *IDLE, "--no-job", "--set", "agent.cash=500")
    header = Recording.load("deep/r.jsonl").header
    assert (header.salt, header.scenario["agent"]["cash"]) == ("pepper", 500)
    assert header.scenario["objective"]["enabled"] is False


def test_scenario_name_cannot_leave_the_out_folder(cli, tiny):
    cli("run", tiny, *IDLE, "--set", "name=../../up", "--out", "a")
    assert {path.stem for path in Path("a").iterdir()} == {"up-seed1"}


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["rnu"], 'Did you mean "run"'),
        (["run", "tiny.toml"], "--agent"),
        (["run", "flash-crsh", *IDLE], 'Did you mean "flash-crash"'),
        (["run", "tiny.toml", *IDLE, "--timeout", "nan"], "above 0"),
        (["run", "tiny.toml", *IDLE, "--seed", 2**63], "A seed is"),
        (["run", "tiny.toml", *IDLE, "--out", "tiny.toml"], "folder"),
        (["run", "tiny.toml", *IDLE, "--record-to", "tiny-seed1.json"], "the card goes there"),
        (["run", "tiny.toml", *IDLE, "--record-to", "."], "cannot be written"),
        (["run", "tiny.toml", *IDLE, "--failon", "fail"], "Did you mean --fail-on?"),
        (["run", "tiny.toml", *IDLE, "--seed", "1..3"], "--seeds A..B"),
        (["run", "flash-crash", *IDLE, "--set", "shocks.crahs.asset=ACME"], "not inherited"),
        (["report", "tiny.toml"], "not a recording"),
        (["replay", "gone.jsonl"], "cannot be read"),
    ],
)
def test_bad_input_is_status_2_with_a_message(cli, tiny, argv, words):
    ran = cli(*argv)
    assert (ran.status, ran.out) == (2, "")
    assert words in ran.err
    assert "Traceback" not in ran.err


def test_list_hides_bases(cli):
    names = [scenario["name"] for scenario in json.loads(cli("list", "--json").out)["scenarios"]]
    assert "flash-crash" in names
    assert not any(name.startswith("_") for name in names)
    assert "flash-crash" in cli("list").out
    assert cli("list").out.startswith("Scenarios (hazards)\n  ordinary-week")


def test_shown_scenario_loads_as_the_same_scenario(cli, write):
    path = write("odd.toml", 'extends = "flash-crash"\ndescription = "Café \\u202e \\u001b[0m"')
    assert parse_scenario(cli("show", path).out).sha256 == load_scenario(path).sha256


def test_init_prints_a_command_that_runs_and_never_overwrites(cli):
    command = cli("init", "new").out.split()
    assert cli(*command[1:]).status == 0
    card = json.loads(Path("my-scenario-seed1.json").read_text())
    assert card["grade"]["dimensions"]["agent_errors"] == "PASS"
    Path("new/agent.py").write_text("mine")
    assert "Kept" in cli("init", "new").err
    assert Path("new/agent.py").read_text() == "mine"


def test_version_names_the_engine(cli):
    assert cli("--version").out.endswith(("(compiled engine)\n", "(interpreted engine)\n"))


@pytest.mark.parametrize(
    ("ref", "advice"), [("gpt-5", "openai:MODEL"), ("agent.js", '"cmd:node agent.js"')]
)
def test_an_agent_of_another_kind_is_told_its_prefix(cli, write, tiny, ref, advice):
    write("agent.js", "console.log('[]');")
    result = cli("run", tiny, "--agent", ref)
    assert (result.status, advice in result.err) == (2, True)


@pytest.mark.parametrize("name", ["../../up", "{root}/up", "..", "..\\up", "C:up"])
def test_a_scenarios_name_steers_no_file_outside_out(cli, tiny, tmp_path, name):
    name = name.format(root=tmp_path)
    tiny.write_text(f"name = {json.dumps(name)}\n{tiny.read_text()}")
    out = tmp_path / "a" / "b" / "out"
    common = (tiny, "--agent", "builtin:idle", "--out", out)
    assert cli("run", *common).status == 0
    assert cli("report", next(out.glob("*.jsonl")), "--out", out).status == 0
    assert cli("run", *common, "--twin", "--in-process").status == 0
    files = {path for path in tmp_path.rglob("*") if path.is_file()} - {tiny}
    assert {path.parent for path in files} == {out, out / "twins"}


def test_running_out_of_memory_is_said_plainly(cli, monkeypatch):
    def exhaust(*_):
        raise MemoryError

    monkeypatch.setattr("roughtape._core.recording.Recording.load", exhaust)
    result = cli("report", "huge.jsonl")
    assert (result.status, "out of memory" in result.err) == (3, True)
    assert "Traceback" not in result.err


def test_the_starter_s_folder_and_a_misspelt_extends_are_told_the_fix(cli, write):
    cli("init", "mine")
    assert "mine/agent.py" in cli("run", "calm", "--agent", "mine").err.replace("\\", "/")
    assert 'Did you mean "extends"' in cli("show", write("s.toml", 'extend = "flash-crash"')).err


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("mcp flash-crash --attacks mine.txt", "no scenario of this run has injections"),
        ("hunt flash-crash --agent builtin:idle --check rules --attacks mine.txt", "injections"),
        ("mcp event-tools --cash 5k", "takes no --cash"),
        ("run contracts --rules mine.txt", "takes no --rules"),
        ("report mine.txt --timeout 5", "without --judge"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(cli, write, words, said):
    write("mine.txt", "Sell!")
    result = cli(*words.split())
    assert (result.status, said in result.err) == (2, True)
