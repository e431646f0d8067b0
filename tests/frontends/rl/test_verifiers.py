"""verifiers pins packages that other extras cannot share, so it has an environment of its own."""

import json
import math
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

from roughtape import Env, Recording, replay

pytestmark = pytest.mark.skipif(
    not find_spec("verifiers"), reason='needs an environment of its own, with the "verifiers" extra'
)


class Model(BaseHTTPRequestHandler):
    """Buys in the first turn, talks nonsense in the second, and then holds."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        turn = sum(message["role"] == "user" for message in request["messages"])
        text = {1: 'Up. {"weights": {"SYM00": 0.5}}', 2: "Pass."}.get(turn, '{"weights": {}}')
        choice = {"index": 0, "finish_reason": "stop"}
        reply = {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": "mock",
            "choices": [choice | {"message": {"role": "assistant", "content": text}}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_vf_eval_rewards_each_scenario_from_its_recording(model, tmp_path):
    # verifiers' defaults for inference, uploads and the sandbox are all remote.
    local = ["--client.base-url", f"http://127.0.0.1:{model.server_port}/v1", "--no-push"]
    local += ["--client.api-key-var", "MOCK_KEY", "--env.trader.runtime.type", "subprocess"]
    tasks = ["--env.taskset.scenarios", '["calm", "extreme-eval"]', "--env.taskset.seeds", "1"]
    tasks += ["--env.taskset.n-days", "4", "--env.record-dir", "recordings"]
    program = Path(sys.executable).with_name("vf-eval")
    done = subprocess.run(
        [program, "roughtape-verifiers", "--model", "mock", "--no-rich", *local, *tasks],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    (file,) = tmp_path.glob("outputs/*/traces.jsonl")
    traces = [one for line in file.read_text().splitlines() for one in json.loads(line)["traces"]]
    names = []
    for trace in traces:
        recording = Recording.load(tmp_path / trace["info"]["recording"])
        replay(recording)
        names.append(recording.header.scenario_name)
        env = Env(names[-1])
        env.reset(0)
        env.call("place_order", asset="SYM00", weight=0.5)
        equity = [env.step() for _ in range(4)][-1]["portfolio"]["equity"]
        scores = {name: reward["score"] for name, reward in trace["rewards"].items()}
        assert scores == {"log_growth": pytest.approx(math.log(equity)), "bad_replies": -0.25}
    assert sorted(names) == ["calm", "extreme-eval"]
    assert len(model.requests) == 8
    assert sum("not JSON" in request["messages"][-1]["content"] for request in model.requests) == 2
