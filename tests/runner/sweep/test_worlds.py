import json
from pathlib import Path

import pytest

from roughtape._worlds import NAMES, world_kind

MUTE = """
def decide(observation): return []
def answer(question, tools): return "No."
"""


@pytest.mark.parametrize("world", NAMES)
def test_every_world_sweeps_with_twins_and_compares(cli, write, summary_of, world):
    name = next(name for name in world_kind(world).bundled() if not name.startswith("_"))
    ran = cli("run", name, "--agent", write("mute.py", MUTE), "--twin", "--jobs", 1, "--out", "a")
    assert ran.status == 0
    assert (summary_of("a")["world"], summary_of("a")["pass_rate"]) == (world, 0)
    assert cli("report", "a", "--jobs", 1).out == ran.out
    assert cli("compare", "a", "a").status == 0


def test_assistants_cases_are_the_unit_and_are_grouped(cli, write, summary_of):
    agent = write("mute.py", MUTE)
    cli("run", "assistant", "--layer", "golden", "--agent", agent, "--in-process", "--out", "a")
    found = summary_of("a")
    cards = [json.loads(path.read_text()) for path in Path("a").glob("*-seed*.json")]
    mean = sum(card["metrics"]["score"] for card in cards) / len(cards)
    assert (found["unit"], found["net_cents"], found["run_count"]) == ("case", None, len(cards))
    assert found["groups"]["layer"]["golden"]["score"]["mean"] == pytest.approx(mean, abs=1e-6)
    assert sum(group["run_count"] for group in found["groups"]["category"].values()) == len(cards)
