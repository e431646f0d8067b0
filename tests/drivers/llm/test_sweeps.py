from pathlib import Path

# The mock bills 1,000 tokens a call, and a run makes ten.
SWEEP = ("--seeds", "1..3", "--jobs", 2)


def test_budget_is_for_the_whole_sweep_and_no_call_is_paid_twice(run, mock):
    stopped = run(*SWEEP, "--max-tokens", 15_000)
    assert (stopped.status, stopped.err.count("--resume")) == (3, 1)
    assert len(mock.requests) <= 15
    assert not Path("out/summary.json").exists()
    resumed = run(*SWEEP, "--max-tokens", 30_000, "--resume")
    assert (resumed.status, len(mock.requests)) == (0, 30)
    assert "30,000 tokens" in resumed.err


def test_providers_fault_stops_the_sweep_and_is_no_row(run, mock):
    mock.policy = lambda body: mock.Http(503)
    stopped = run("--seeds", "1..50", "--jobs", 1, "--retries", 0)
    assert (stopped.status, stopped.out, len(mock.requests)) == (3, "", 1)
    assert "0 of 50 runs are done" in stopped.err


def test_dry_run_counts_repeats_and_twins_and_writes_nothing(run, mock):
    ran = run(*SWEEP, "--repeats", 2, "--twin", "--dry-run")
    assert "12 runs, 120 decisions" in ran.out
    assert (mock.requests, Path("out").exists()) == ([], False)


def test_calls_paid_for_on_a_cluster_come_back_and_are_resumed(run, mock, cluster):
    far = ("--scheduler", cluster.scheduler_address, "--retries", 0)
    mock.script = [mock.Say("[]")] * 4 + [mock.Http(503)]
    stopped = run(*far)
    assert (stopped.status, "run.jsonl" in stopped.err) == (3, False)
    assert (run(*far, "--resume").status, len(mock.requests)) == (0, 11)
