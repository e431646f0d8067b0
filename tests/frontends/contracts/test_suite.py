import compileall
import json
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal
from py_compile import PycInvalidationMode

import pytest

from roughtape._frontends.contracts.network import NetworkBlocked, sockets_blocked
from roughtape._frontends.contracts.provenance import PACKAGE, provenance
from roughtape._frontends.contracts.runner import CASES, run_case

# For each case, an edit that breaks the behaviour that it guards: (file, old, new).
BREAKS = {
    "mcp.reject_negative_quantity": (
        "_worlds/events/pricing/exact.py",
        "if number <= 0:",
        "if False:",
    ),
    "mcp.reject_unknown_relation": (
        "_worlds/events/pricing/checker.py",
        'read_choice(relation, "relation", RELATIONS)',
        'relation if relation in RELATIONS else "event_sum"',
    ),
    "mcp.preserve_venue_error": (
        "_worlds/events/tools.py",
        '"venue_error", str(error)',
        '"venue_error", ""',
    ),
    "mcp.fees_remove_thin_edge": (
        "_worlds/events/pricing/sizing.py",
        "self.cost - self.fees",
        "self.cost",
    ),
    "relation.conditional_not_verified": (
        "_worlds/events/pricing/checker.py",
        '"relation_verified": False',
        '"relation_verified": True',
    ),
    "execution.exact_full_fill": (
        "_worlds/events/execution/spread.py",
        'Fate("complete"',
        'Fate("failed"',
    ),
    "execution.partial_fill_is_incomplete": (
        "_worlds/events/execution/spread.py",
        'if status == "filled":',
        "if filled:",
    ),
    "execution.failed_unwind_keeps_exposure": (
        "_worlds/events/execution/spread_result.py",
        "bool(unwinds) and not residuals",
        "bool(unwinds)",
    ),
    "execution.open_remainder_requires_reconciliation": (
        "_worlds/events/execution/spread.py",
        '("placed", "partially_filled", "unknown")',
        '("placed", "unknown")',
    ),
    "mcp.unknown_reply_is_no_book": (
        "_worlds/events/venues/kalshi.py",
        '    raise InvalidArgument(f"the reply is in no',
        "    return Depth(*[{'yes': [], 'no': []}] * 2, 0)  # ",
    ),
    "mcp.paper_retry_fills_once": (
        "_worlds/events/execution/paper.py",
        "if request_id:",
        "if False:",
    ),
    "depth.size_stops_at_the_edge": (
        "_worlds/events/pricing/sizing.py",
        "take(asks.levels, contracts)",
        "[(asks.levels[0][0], contracts)]",
    ),
    "depth.mirrored_liquidity_counts_once": (
        "_worlds/events/pricing/quotes.py",
        "    if own.sized or implied.sized:",
        "    own = Asks([*own.levels, *implied.levels], True)\n    if True:",
    ),
    "depth.paper_fills_use_up_the_book": (
        "_worlds/events/execution/paper.py",
        "account.taken.get(half, {})",
        "{}",
    ),
    "recovery.sent_leg_is_not_sent_again": (
        "_worlds/events/execution/executor.py",
        "self._venue.lookup(order_id)",
        "self._venue.place(attempt.leg, order_id)",
    ),
    "recovery.exposure_survives_a_crash": (
        "_worlds/events/execution/journal.py",
        "state IN ('running', 'open')",
        "state = 'running'",
    ),
}
PORTFOLIO = "roughtape.assistant.Portfolio"
# These reach into other parts of the package, so they replace a function and edit no text.
PATCHES = {
    "trading.refuse_negative_order": (
        "roughtape._core.orders.shares",
        lambda order, key, *_: abs(order[key]),
    ),
    "trading.retry_places_one_order": ("roughtape._core.orders.client_order_id", lambda _: None),
    "trading.client_cannot_move_the_clock": (
        "roughtape._core.session.Session.call",
        lambda session, name, arguments: session.world.tools.dispatch(
            name, arguments, operator=True
        ),
    ),
    "assistant.write_reaches_later_reads": (f"{PORTFOLIO}._with_activity", lambda same, _: same),
    "assistant.refuse_overselling": (f"{PORTFOLIO}._with_activity", lambda same, _: same),
    "assistant.wash_sale_is_disallowed": (f"{PORTFOLIO}.wash_sales", lambda _: []),
}
ORACLE3 = list(BREAKS)[:9]


def run_from(folder, *words):
    """`roughtape run contracts` in a new process, on the copy of the package in `folder`."""
    command = [sys.executable, "-m", "roughtape", "run", "contracts", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    return done.returncode, done.stdout


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site-packages")
    shutil.copytree(PACKAGE, folder / "roughtape")
    # By content, so that each process compiles only the file that was edited.
    compileall.compile_dir(folder, quiet=1, invalidation_mode=PycInvalidationMode.CHECKED_HASH)
    return folder


def test_every_case_passes_and_the_report_repeats_exactly(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ROUGHTAPE_KALSHI_URL", "http://127.0.0.1:9/other")
    done = cli("run", "contracts", "--output", "new/report.json")
    report = json.loads(done.out)
    assert (done.status, report["summary"]["failed"]) == (0, 0)
    assert set(ORACLE3) <= {case["case_id"] for case in report["cases"] if case["evidence"]}
    assert done.out == json.dumps(report, indent=2, sort_keys=True) + "\n"
    monkeypatch.delenv("ROUGHTAPE_KALSHI_URL")
    assert run_from(tmp_path) == (0, (tmp_path / "new/report.json").read_bytes())


def test_every_case_has_a_way_to_break():
    assert set(CASES) == {*BREAKS, *PATCHES}


@pytest.mark.parametrize("case_id", BREAKS)
def test_a_case_fails_when_its_code_is_edited(case_id, copy):
    name, old, new = BREAKS[case_id]
    path = copy / "roughtape" / name
    source = path.read_text()
    assert old in source
    path.write_text(source.replace(old, new))
    try:
        status, out = run_from(copy)
    finally:
        path.write_text(source)
    failed = {case["case_id"] for case in json.loads(out)["cases"] if case["status"] == "failed"}
    assert status == 1
    assert case_id in failed


@pytest.mark.parametrize("case_id", PATCHES)
def test_a_case_fails_when_its_function_is_replaced(case_id, monkeypatch):
    monkeypatch.setattr(*PATCHES[case_id])
    assert run_case(case_id, CASES[case_id])["error"]["type"] == "Mismatch"


def test_a_case_that_checks_nothing_or_the_wrong_type_fails():
    for case in (lambda probe: None, lambda probe: probe.expect("x", Decimal(1), True)):
        assert run_case("x", case)["status"] == "failed"


def test_the_block_holds_against_a_listener_of_our_own():
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as made_before:
        address = listener.getsockname()
        listener.setblocking(False)
        attempts = [
            lambda: socket.create_connection(address),
            lambda: made_before.connect(address),
            lambda: made_before.connect_ex(address),
            lambda: made_before.sendto(b"x", address),
            lambda: socket.getaddrinfo(*address),
            lambda: socket.socket(type=socket.SOCK_DGRAM),
        ]
        with sockets_blocked():
            for attempt in attempts:
                with pytest.raises(NetworkBlocked):
                    attempt()

        def sly(probe):
            with suppress(Exception):
                attempts[0]()
            probe.expect("fine", True, True)

        assert run_case("sly", sly)["error"]["type"] == "NetworkBlocked"
        with pytest.raises(BlockingIOError):
            listener.accept()
        socket.create_connection(address).close()


def test_an_installed_copy_has_a_fingerprint_and_no_revision(copy):
    subprocess.run(["git", "init", "-q", copy], check=True)
    before = provenance(copy / "roughtape")
    assert (before["source_git_revision"], before["source_git_dirty"]) == (None, None)
    assert before["source_sha256"] == provenance()["source_sha256"]
    (copy / "roughtape" / "extra.toml").write_text("")
    assert provenance(copy / "roughtape")["source_sha256"] != before["source_sha256"]


def test_a_checkout_gives_its_revision_and_whether_it_is_dirty(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        return subprocess.check_output(["git", *identity, *words], cwd=tmp_path, text=True).strip()

    package = tmp_path / "src" / "roughtape"
    package.mkdir(parents=True)
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    clean = provenance(package)
    assert (clean["source_git_revision"], clean["source_git_dirty"]) == (
        git("rev-parse", "HEAD"),
        False,
    )
    (package / "new.py").write_text("")
    assert provenance(package)["source_git_dirty"]


def test_the_suite_is_listed_and_its_flags_are_its_own(cli):
    assert "contracts" in cli("list").out
    assert "takes no --agent" in cli("run", "contracts", "--agent", "builtin:idle").err
    assert "--agent is required" in cli("run", "events").err
    assert cli("run", "events", "--agent", "builtin:idle", "--output", "x").status == 2
