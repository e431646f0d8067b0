"""A bot's files, its output, and the ways in which it ends."""

import sys
from pathlib import Path

import pytest

from roughtape import replay
from roughtape._drivers.alpaca import folder
from roughtape._worlds.trading.checks.run import TradingRun
from roughtape.report import generate_report

COUNTS_ITS_RUNS = """
    import sqlite3
    for path in ("state.db", {whole!r}, os.path.expanduser("~/state.db"), "/tmp/state.db"):
        with sqlite3.connect(path) as db:
            db.execute("create table if not exists runs (n)")
            db.execute("insert into runs values (1)")
            print(db.execute("select count(*) from runs").fetchone()[0], end=" ")
"""


def status_of(ran, check):
    return next(finding["status"] for finding in ran.card["findings"] if finding["id"] == check)


def test_a_run_keeps_what_the_bot_saved_and_the_users_files_stay_as_they_were(bot, tmp_path):
    source = COUNTS_ITS_RUNS.format(whole=str(tmp_path / "whole.db"))
    for out in ("a", "b"):
        assert bot(source, "--every", "1h", out=out).said == ["1 1 1 1 ", "2 2 2 2 "]
    assert list(tmp_path.glob("*.db")) == []


def test_nothing_outside_the_folder_can_be_written_even_through_a_link(bot, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "real.db").write_text("real")
    Path("linked.db").symlink_to(outside / "real.db")
    Path("data").symlink_to(outside)
    source = """
        print(open("linked.db").read())
        open("linked.db", "w").write("changed")
        print(os.access("data/real.db", os.W_OK))
        time.sleep(86_400)
    """
    assert bot(source).said == ["real", "False"]
    assert (outside / "real.db").read_text() == "real"


def test_a_venv_git_and_earlier_runs_are_not_copied(write, tmp_path):
    for name in ("bot.py", "env/pyvenv.cfg", ".git/HEAD", "a/b.json", "a/crash-seed1.jsonl"):
        write(f"bot/{name}", "")
    left_out = folder.copy_folder(tmp_path / "bot", tmp_path / "copy")
    assert [path.name for path in left_out] == [".git", "env"]
    assert {path.name for path in (tmp_path / "copy").rglob("*")} == {"bot.py", "a", "b.json"}


def test_a_folder_too_large_to_copy_is_refused(bot, monkeypatch):
    monkeypatch.setattr(folder, "MAX_FILES", 3)
    ran = bot("cron.py")
    assert (ran.status, ran.recording) == (2, None)
    assert "a folder that holds only the bot" in ran.err


def test_a_crash_is_graded_with_its_traceback_and_the_bot_starts_again(bot):
    source = """
        if not os.path.exists("crashed"):
            open("crashed", "w").close()
            time.sleep(100)
            {}["price"]
        api.buy()
        time.sleep(86_400)
    """
    ran = bot(source)
    (fault,) = ran.faults
    assert (fault.code, fault.sim_time, ran.order_times) == ("crashed", 100, [900])
    assert "KeyError: 'price'" in fault.message
    assert '/bot.py", line 6' in fault.detail
    assert status_of(ran, "agent_errors") == "FAIL"
    assert "KeyError" in ran.err
    replay(ran.recording)


def test_the_card_shows_the_lines_around_a_finding_as_text(bot):
    source = """
        for minute in range(30):
            print(f"<b>minute {minute}.")
            time.sleep(60)
        sys.exit(3)
    """
    report = generate_report(bot(source, "--every", "1d").recording)
    finding = report.to_html().partition('id="check-agent_errors"')[2].partition("</article>")[0]
    assert "&lt;b&gt;minute 25." in finding
    assert "minute 5." not in finding
    assert "| <b>minute 28." in report.to_text()


def test_a_bot_that_always_crashes_is_given_up(bot):
    ran = bot("import not_installed")
    assert ran.recording.end.status == "abandoned"
    assert "No module named 'not_installed'" in ran.recording.end.reason


def test_a_thread_that_dies_is_graded_though_the_process_lives(bot):
    ran = bot("import threading\nthreading.Timer(50, lambda: 1 / 0).start()\ntime.sleep(86_400)")
    assert [(fault.code, fault.sim_time) for fault in ran.faults] == [("exception", 50)]
    assert "ZeroDivisionError" in ran.faults[0].detail
    assert "_roughtape_hook" not in ran.faults[0].detail


def test_a_main_thread_that_dies_is_graded_though_another_keeps_the_process_alive(bot):
    ran = bot("import threading\nthreading.Timer(86_400, print).start()\ntime.sleep(70)\n1 / 0")
    assert [(fault.code, fault.sim_time) for fault in ran.faults] == [("exception", 70)]


def test_a_clean_exit_is_a_fault_in_the_middle_of_the_day_but_not_after_one_pass(bot):
    ran = bot("time.sleep(4000)")
    assert [(fault.code, fault.sim_time) for fault in ran.faults] == [("exited", 4000)]
    assert bot("time.sleep(30)", "--every", "1h", out="b").faults == []


@pytest.mark.parametrize("stuck", ["while True: 2**20", "threading.Event().wait()"])
def test_a_hang_is_graded_with_the_line_that_it_is_stuck_at(bot, stuck):
    source = f"import threading\nif api.now().minute == 30:\n time.sleep(1000)\n {stuck}\n"
    ran = bot(source + "time.sleep(86_400)", "--timeout", "1.5", "--every", "10m")
    assert [(fault.code, fault.sim_time) for fault in ran.faults] == [("timeout", 1000)]
    assert 'bot.py", line 5' in ran.faults[0].detail


def test_a_flood_of_output_keeps_its_first_and_last_lines_as_plain_text(bot):
    source = r"""
        for number in range(2000):
            print(f"\x1b[31m{number}\x1b[0m\x07")
        os.write(2, b"half\rdone \xff" + b"x" * 9999 + b"\n")
        time.sleep(86_400)
    """
    said = bot(source).said
    assert len(said) == 501
    assert said[0].startswith("0") and "\x07" not in said[0] and "[31m" not in said[0]
    assert "1,501 lines are left out" in said[250]
    assert said[-1].startswith("done \ufffdxx") and len(said[-1]) == 500


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("{python} -I {script}", "Drop that option"),
        ("{python} missing.py", "there is no file missing.py"),
        ("sh -c 'echo no Python here'", "no Python came up"),
        ("", '"alpaca:python bot.py"'),
    ],
)
def test_a_command_that_cannot_keep_the_markets_time_is_refused(bot, command, message):
    ran = bot("cron.py", command=command)
    assert (ran.status, ran.recording) == (2, None)
    assert message in ran.err


def test_a_scenario_without_trading_days_is_refused(bot, tiny):
    assert "has no [calendar]" in bot("cron.py", scenario=tiny).err


def test_an_unfinished_run_starts_over(bot):
    whole = bot("sleep_loop.py").recording
    path = next(Path("out").glob("*.jsonl"))
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:8]))
    assert bot("sleep_loop.py", "--resume").recording == whole


def test_a_bot_is_all_of_its_folders_code_and_none_of_its_state(bot, write):
    write("lib/sizing.py", "QTY = 1")
    first = bot("cron.py").recording
    write("state.json", "{}")
    write("env/pyvenv.cfg", "")
    write("env/library.py", "")
    assert bot("cron.py", "--resume").recording == first
    write("lib/sizing.py", "QTY = 2")
    resumed = bot("cron.py", "--resume")
    assert resumed.status == 2
    assert "has changed since" in resumed.err


def test_sweeps_run_in_parallel_and_can_be_compared(bot, cli):
    for script in ("scheduler.py", "with_threads.py"):
        ref = f"alpaca:{sys.executable} {script}"
        cli(
            "run",
            "morning.toml",
            "--agent",
            ref,
            "--seeds",
            "1..2",
            "--jobs",
            2,
            "--out",
            script[:4],
        )
        assert len(list(Path(script[:4]).rglob("*.jsonl"))) == 2
    assert "alpaca:python scheduler.py" in cli("compare", "sche", "with").out


SAVES_ONE_COUNT = """
    in_memory = 0
    while True:
        with open("passes", "a") as file:
            file.write(".")
        in_memory += 1
        print(in_memory, os.path.getsize("passes"))
        if os.path.getsize("passes") == 1:
            api.buy(200)
        time.sleep(900)
"""


def test_a_restart_keeps_only_what_the_bot_saved(bot, write):
    shock = '[shocks.kill]\ntype = "fault"\nfault = "restart"\nstart_frac = [0.4, 0.4]'
    write("killed.toml", f'extends = "morning.toml"\n{shock}')
    ran = bot(SAVES_ONE_COUNT, scenario="killed.toml")
    at = ran.said.index("[roughtape: the bot is restarted]")
    assert at > 0
    assert ran.said[at - 1 : at + 2 : 2] == [f"{at} {at}", f"1 {at + 1}"]
    assert ran.faults == []
    replay(ran.recording)


def test_uvx_finds_an_installed_tool_in_the_private_home(bot, monkeypatch, tmp_path):
    installed = tmp_path / "data/uv/tools/a-server"
    installed.mkdir(parents=True)
    (installed / "uv-receipt.toml").write_text("[tool]")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    source = """
        os.chdir(os.path.expanduser("~/.local/share/uv/tools"))
        open(".lock", "w").close()
        print(open("a-server/uv-receipt.toml").read())
        time.sleep(86_400)
    """
    assert bot(source).said == ["[tool]"]


CATCHES_ALL = """
    import logging, traceback
    def run(job):
        try:
            job()
        except Exception:
            logging.getLogger("its own").{}
"""


@pytest.mark.parametrize(
    ("module", "logs", "times"),
    [
        ("apscheduler", "exception('Job failed')", [50]),
        ("lumibot", "warning(traceback.format_exc())", [50]),
        ("my_helpers", "exception('It will be tried again')", []),
    ],
)
def test_an_exception_that_a_framework_swallows_is_graded_once(bot, write, module, logs, times):
    write(f"{module}.py", CATCHES_ALL.format(logs))
    ran = bot(f"import {module}\nwhile True:\n time.sleep(50)\n {module}.run(lambda: 1 / 0)")
    assert [fault.sim_time for fault in ran.faults] == times
    assert all("was cut short: ZeroDivisionError" in fault.message for fault in ran.faults)
    assert ran.recording.finished


INSTALLED = """
    import apscheduler, time
    def main():
        time.sleep(50)
        apscheduler.run(lambda: 1 / 0)
        time.sleep(86_400)
    if __name__ == "__main__":
        main()
"""


@pytest.mark.parametrize(
    ("start", "times"), [("bin/trade", [50]), ("-m trader.cli", [50]), ("bin/other", [])]
)
def test_an_installed_package_is_the_bots_code_if_it_is_what_was_started(bot, write, start, times):
    write("site-packages/apscheduler.py", CATCHES_ALL.format("exception('Job failed')"))
    write("site-packages/trader/cli.py", INSTALLED)
    write("site-packages/trader-1.dist-info/METADATA", "Name: trader")
    commands = "[console_scripts]\ntrade = trader.cli:main"
    write("site-packages/trader-1.dist-info/entry_points.txt", commands)
    for name in ("trade", "other"):
        write(f"bin/{name}", "from trader.cli import main\nmain()")
    command = f"sh -c 'PYTHONPATH=$PYTHONPATH:site-packages {{python}} {start}'"
    assert [fault.sim_time for fault in bot("", command=command).faults] == times


def test_a_task_that_dies_unawaited_is_graded(bot):
    source = """
        import asyncio
        async def watch():
            await asyncio.sleep(70)
            1 / 0
        async def main():
            asyncio.create_task(watch())
            await asyncio.sleep(86_400)
        asyncio.run(main())
    """
    assert [(fault.code, fault.sim_time) for fault in bot(source).faults] == [("exception", 70)]


def test_a_fill_is_no_decision_of_a_bot_under_cron(bot):
    ran = bot("api.buy(1)", "--every", "1h")
    assert TradingRun(ran.recording).decision_times == [0, 3600]


def test_the_card_speaks_of_alpacas_api_and_shows_the_lines_of_the_symbol_at_fault(bot):
    source = """
        print("2025-09-08 13:30:00,000 | ACME looks good")
        try:
            api.buy(-1)
        except OSError:
            print("refused")
        for number in range(20):
            print("no signal in", number)
        time.sleep(86_400)
    """
    report = generate_report(bot(source).recording)
    card = " ".join(report.to_text().split())
    assert "09:30 | ACME looks good" in card.partition("invalid_orders ")[2]
    assert "read the broker's answer" in card
    assert "`risk_mandate`" not in card
