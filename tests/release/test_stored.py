"""Files that each release wrote still open whole. Grades may improve; what happened may not."""

import hashlib
import json
import shutil
from collections import Counter
from pathlib import Path

import msgspec
import pytest
from forgery import sealed
from worlds.events.conftest import MockVenues

import roughtape
from roughtape import Recording, load_scenario, replay
from roughtape._core.recording import unseal
from roughtape._worlds import NAMES
from roughtape._worlds.events.tools import event_toolbox
from roughtape.events import OrderReply, SpreadExecutor
from roughtape.report import generate_report

STORED = Path(__file__).parent / "stored"
VERSIONS = sorted(path.name for path in STORED.iterdir() if path.is_dir())
RUNS = [
    (version, path.stem)
    for version in VERSIONS
    for path in sorted((STORED / version).glob("*.jsonl"))
    if path.stem != "cut"
]
each_version = pytest.mark.parametrize("version", VERSIONS)
each_run = pytest.mark.parametrize("version, name", RUNS)


@pytest.fixture
def folder(version, tmp_path):
    """A copy, since opening a database or a sweep may write to it."""
    return Path(shutil.copytree(STORED / version, tmp_path / version))


def read(path):
    return json.loads(path.read_bytes())


def whole_lines(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def narrowed(now, then):
    """`now` without the keys that it has gained since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: narrowed(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(narrowed, now, then))
    return now


def lost_keys(now, then, place=""):
    if not (isinstance(now, dict) and isinstance(then, dict)):
        return []
    lost = [f"{place}{key}" for key in then if key not in now]
    return lost + [k for key in then for k in lost_keys(now.get(key), then[key], f"{place}{key}.")]


def test_this_version_has_stored_a_run_of_each_world():
    assert {(roughtape.__version__, name) for name in (*NAMES, "model")} <= set(RUNS), (
        "Run python tests/release/write_stored.py"
    )


@each_run
def test_a_stored_scenario_keeps_every_setting(folder, name):
    header = whole_lines(folder / f"{name}.jsonl")[0]
    loaded = load_scenario(folder / f"{header['world']}.toml").as_dict()
    assert narrowed(loaded, header["scenario"]) == header["scenario"]


@each_run
def test_a_stored_recording_opens_with_every_line(folder, name):
    lines = whole_lines(folder / f"{name}.jsonl")
    recording = Recording.load(folder / f"{name}.jsonl")
    opened = [recording.header, *recording.entries, recording.end]
    written = [{key: line[key] for key in line if key != "chain"} for line in lines]
    assert narrowed(json.loads(msgspec.json.encode(opened)), written) == written
    assert recording.finished


@each_run
def test_a_stored_recording_replays(folder, name):
    assert replay(folder / f"{name}.jsonl") is None


@each_run
def test_a_stored_recording_gives_the_facts_and_keys_of_its_stored_card(folder, name):
    then = read(folder / f"{name}.json")
    report = generate_report(folder / f"{name}.jsonl")
    now = report.as_dict()

    def facts(card):
        metrics = card["metrics"]
        return [card["identity"], card.get("usage"), metrics.get("pnl"), metrics.get("market")]

    assert narrowed(facts(now), facts(then)) == facts(then)
    assert lost_keys(now, then) == []
    assert lost_keys(*({f["id"]: f for f in card["findings"]} for card in (now, then))) == []
    assert now["grade"]["dimensions"]["agent_errors"] in ("WARN", "FAIL")
    assert now["grade"]["verdict"] != "INCOMPLETE"
    assert then["identity"]["scenario_name"] in report.to_text()
    assert then["identity"]["scenario_name"] in report.to_html()


@each_run
def test_a_stored_run_has_trades_and_refusals_to_open(folder, name):
    lines = whole_lines(folder / f"{name}.jsonl")
    results = [line["return"] for line in lines if "call" in line and not line.get("operator")]
    refused = Counter("error" in result or result.get("accepted") is False for result in results)
    assert refused[True] and refused[False]
    assert name == "assistant" or read(folder / f"{name}.json")["metrics"]["pnl"]["fees_cents"]


@each_version
def test_a_stored_model_run_shows_its_notes(folder):
    report = generate_report(folder / "model.jsonl")
    lines = whole_lines(folder / "model.jsonl")
    calls = [line["data"] for line in lines if line.get("kind") == "model_call"]
    assert report.usage["calls"] == len(calls)
    assert calls[0]["reasoning"] and calls[0]["reasoning"] in report.to_html()


@each_version
def test_a_stored_cut_recording_opens_as_far_as_it_goes(folder):
    path = folder / "cut.jsonl"
    recording = Recording.load(path)
    assert (len(recording.entries), recording.end) == (len(whole_lines(path)) - 1, None)
    assert generate_report(recording).grade["verdict"] == "INCOMPLETE"
    replay(recording)


def resumed(cli, path, *flags):
    """The recording after `--resume`, which must keep its header, and so its revision."""
    header = path.read_bytes().partition(b"\n")[0]
    flags = ("--seed", 3, "--resume", "--record-to", path, "--out", "out", *flags)
    done = cli("run", path.with_name("trading.toml"), *flags)
    assert done.status == 0, done.err
    recording = Recording.load(path)
    assert recording.finished and recording._lines[0] == header
    replay(recording)
    return recording


@each_version
def test_a_stored_cut_recording_resumes(folder, cli, write):
    # Its own agent imports private names of its release, so another takes its place in the header.
    source = "def decide(observation):\n    return []\n"
    write("agent.py", source)
    cut = Recording.load(folder / "cut.jsonl")
    hashes = (cut.header.agent["sha256"], hashlib.sha256(source.encode()).hexdigest())
    lines = sealed(unseal(line).replace(*map(str.encode, hashes)) for line in cut._lines)
    Recording(lines).save(folder / "cut.jsonl")
    assert resumed(cli, folder / "cut.jsonl", "--agent", "agent.py")._lines[:9] == lines[:9]


@each_version
def test_a_stored_model_run_resumes_and_pays_only_for_the_rest(folder, cli, server, monkeypatch):
    path = folder / "model.jsonl"
    whole = Recording.load(path)
    notes = [n for n, line in enumerate(whole._lines) if b'"kind":"model_call"' in line]
    Recording(whole._lines[: notes[-2]]).save(path)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    again = resumed(cli, path, "--agent", "openai:mock", "--salt", "pepper")
    assert (again.end.world_sha256, len(server.requests)) == (whole.end.world_sha256, 2)


@pytest.mark.parametrize("command", ["replay", "report"])
def test_a_recording_of_a_later_revision_asks_for_an_upgrade(cli, command):
    lines = Recording.load(STORED / "0.1.0/bars.jsonl")._lines
    later = unseal(lines[0]).replace(b'"salt"', b'"protocol_revision":99,"salt"')
    Recording(sealed([later, *map(unseal, lines[1:])])).save("later.jsonl")
    done = cli(command, "later.jsonl")
    assert done.status == 2 and "protocol_revision 99" in done.err and "Upgrade" in done.err


@each_version
def test_a_stored_sweep_is_summarised_again(folder, cli):
    then = read(folder / "sweep/summary.json")
    done = cli("report", folder / "sweep", "--out", "again")
    assert done.status == 0, done.err
    now = read(Path("again/summary.json"))

    def facts(summary):
        keys = ("scenario", "seed", "repeat", "net_cents")
        return [[run[key] for key in keys] for run in summary["runs"]]

    assert facts(now) == facts(then) and len(facts(then)) == 4
    assert lost_keys(now, then) == []


@each_version
def test_a_stored_summary_can_be_compared_with_a_new_sweep(folder, cli):
    flags = ("--seeds", "1..2", "--repeats", 2, "--jobs", 1, "--out", "other")
    assert cli("run", folder / "bars.toml", "--agent", "builtin:equal-weight", *flags).status == 0
    done = cli("compare", folder / "sweep/summary.json", "other", "--fail-on", "worse")
    assert done.status == 0, done.err


@each_version
def test_a_stored_sweep_resumes(folder, cli):
    sweep = folder / "sweep"
    before = {path: path.read_bytes() for path in sweep.rglob("*.jsonl")}
    flags = ("--seeds", "1..3", "--repeats", 2, "--twin", "--resume", "--jobs", 1, "--out", sweep)
    done = cli("run", folder / "bars.toml", "--agent", "builtin:equal-weight", *flags)
    assert (done.status, read(sweep / "summary.json")["run_count"]) == (0, 6), done.err
    assert {path: path.read_bytes() for path in before} == before
    revisions = [Recording.load(path).header.protocol_revision for path in sweep.rglob("*.jsonl")]
    assert len(revisions) == 12 and len(set(revisions)) == 1


@each_version
def test_a_stored_journal_recovers_the_spread_that_was_cut(folder):
    facts, asked = read(folder / "facts.json")["journal"], []

    class Venue:
        def place(self, leg, client_order_id):
            pytest.fail("recovery sent an order")

        def lookup(self, client_order_id):
            asked.append(client_order_id)
            return OrderReply("rejected")

    executor = SpreadExecutor(Venue(), journal=folder / "journal.db")
    states = [(r.spread_id, r.success, r.execution_uncertain) for r in executor.history()]
    assert states == [(facts["whole"], True, False), (facts["cut"], False, True)]
    (cut,) = executor.recover()
    exposed = {row["ticker"]: row["quantity"] for row in cut.to_payload()["residual_exposures"]}
    assert (asked, exposed) == ([facts["in_doubt"]], facts["exposed"])
    assert cut.requires_reconciliation and not cut.execution_uncertain


@each_version
def test_a_stored_paper_account_keeps_its_holdings_and_its_requests(folder):
    facts, venues = read(folder / "facts.json")["paper"], MockVenues()
    tools = event_toolbox(ledger=folder / "paper.db", environ=venues.hosts, **venues.options)
    again = tools.dispatch("paper_order", facts["order"])
    assert again["duplicate"] and narrowed(again, facts["receipt"]) == facts["receipt"]
    portfolio = tools.dispatch("paper_portfolio", {})
    assert narrowed(portfolio, facts["portfolio"]) == facts["portfolio"]
    assert venues.requests == []
