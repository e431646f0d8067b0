import shlex
import sys
from pathlib import Path

import pytest

from roughtape._runner.sweep.bundle import pack


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_worker_killed_mid_sweep_changes_no_file(cli, market, bot, cluster, tmp_path):
    def pids():
        return {nanny.pid for nanny in cluster.workers.values()}

    before = pids()
    log, aim = str(tmp_path / "log"), str(tmp_path / "aim")
    Path(aim).write_text(str(min(before)))
    agent = bot(
        f"open({log!r}, 'a').write(__file__ + chr(10)) and os.path.exists({aim!r}) and "
        f"len(open({log!r}).readlines()) > 15 and "
        f"(pid := int(open({aim!r}).read()), os.remove({aim!r}), os.kill(pid, 9))"
    )
    sweep = ("run", market, "--agent", tmp_path / agent, "--seeds", "1..4", "--twin")
    far = cli(*sweep, "--out", "far", "--scheduler", cluster.scheduler_address, "--fail-on", "fail")
    assert far.status == 0
    assert pids() != before
    assert str(tmp_path) not in Path(log).read_text()
    assert cli(*sweep, "--out", "near").out == far.out
    assert files("far") == files("near")


def test_module_gets_its_packages_and_shipped_files(cli, market, bot, write, cluster):
    bot("import lib.size; assert open('data/n.txt').read() == lib.size.N", name="mine.py")
    write("lib/size.py", "N = '5'")
    write("data/n.txt", "5")
    sweep = ("run", market, "--agent", "mine", "--scheduler", cluster.scheduler_address)
    assert cli(*sweep, "--ship", "data", "--fail-on", "fail").status == 0
    bare = cli(*sweep)
    assert (bare.status, "FileNotFoundError" in bare.err) == (3, True)


def test_agent_that_cannot_load_on_the_cluster_is_status_2(cli, market, write, cluster):
    write("bad.py", "import not_installed")
    ran = cli("run", market, "--agent", "bad.py", "--scheduler", cluster.scheduler_address)
    assert (ran.status, "not_installed" in ran.err) == (2, True)


def test_missing_extra_is_named(cli, market, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    ran = cli("run", market, "--agent", "builtin:idle", "--scheduler", "tcp://127.0.0.1:1")
    assert (ran.status, '"dask" extra' in ran.err) == (2, True)


def test_bundle_holds_code_that_the_agent_can_import_and_no_secret(write):
    write("a/bot.py", "import helper")
    write("a/helper.py", "from pkg import deep")
    for name in ("pkg/__init__.py", "pkg/table.csv", "pkg/.env", ".env", "keys.json", "venv/x.py"):
        write(f"a/{name}", "")
    shipped = {"a/bot.py", "a/helper.py", "a/pkg/__init__.py", "a/pkg/table.csv"}
    assert set(pack("a/bot.py:Bot").files) == shipped


def test_command_finds_its_script_where_it_is_unpacked(write, tmp_path):
    script = write("my bots/a.js", "1")
    write("my bots/b.js", "2")
    ref = f"cmd:{shlex.join([sys.executable, str(script)])}"
    bundle = pack(ref)
    bundle.unpack(tmp_path / "far")
    program, moved = shlex.split(bundle.ref_at(tmp_path / "far", ref).removeprefix("cmd:"))
    assert (program, Path(moved)) == (sys.executable, tmp_path / "far/my bots/a.js")
    assert Path(moved).with_name("b.js").read_text() == "2"
