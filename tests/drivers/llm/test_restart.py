import json
from pathlib import Path

from fault_runs import Run, buy

from roughtape._core.recording import Recording

FLAGS = ("--symbols", "AAPL", "--set", "cadence.horizon_ticks=4500", "--seed", 1)
PATH = Path("out/restart-seed1.jsonl")


def test_a_model_loses_its_memory_and_resumes_with_what_it_had(run, mock):
    sent = []

    def policy(body):
        sent.append(body["messages"])
        return mock.Say(json.dumps([buy("AAPL", 20)]))

    mock.policy = policy
    run(*FLAGS, target="restart")
    whole, asked = Run(Recording.load(PATH)), sent.copy()
    fresh = [
        seen["sim_time"] for seen, said in zip(whole.seen, asked, strict=False) if len(said) == 2
    ]
    assert fresh == [0, *(fault["sim_time"] for fault in whole.faults("restart"))]

    lines = PATH.read_bytes().splitlines(keepends=True)
    last = max(n for n, line in enumerate(lines) if json.loads(line).get("call") == "restart")
    for kept in (last, last + 1, last + 2, last + 6):
        PATH.write_bytes(b"".join(lines[:kept]))
        sent.clear()
        run(*FLAGS, "--resume", target="restart")
        assert sent and sent == asked[-len(sent) :]
        assert Recording.load(PATH).end.world_sha256 == whole.recording.end.world_sha256
