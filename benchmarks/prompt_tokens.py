"""The size of what a model is sent, counted by a real tokenizer, beside --dry-run's estimate.

python benchmarks/prompt_tokens.py http://127.0.0.1:18080    (a llama.cpp server)
"""

import argparse
import statistics

import httpx

from roughtape._core.scenario import Seed
from roughtape._drivers.builtin import builtin_agents
from roughtape._drivers.llm.prompt import estimate_tokens
from roughtape._drivers.spec import AgentSpec
from roughtape._runner.catalog.catalog import load_scenario
from roughtape._runner.episode.episode import Plan, record
from roughtape._worlds import world_kinds


def observations(kind, name):
    """What each built-in agent meets in a scenario, since orders and refusals add text."""
    for agent in builtin_agents(kind):
        plan = Plan(scenario=load_scenario(name), seed=Seed(1), agent=AgentSpec(f"builtin:{agent}"))
        yield from map(kind.summarise, record(plan).observations)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    client = httpx.Client(base_url=parser.parse_args().url, trust_env=False)

    def count(text):
        return len(client.post("/tokenize", json={"content": text}).json()["tokens"])

    print(f"{'world':<10}{'median':>8}{'largest':>9}{'estimate/real':>15}  largest in")
    for kind in world_kinds():
        names = [name for name in kind.bundled() if not name.startswith("_")]
        seen = {text: name for name in names for text in observations(kind, name)}
        texts = sorted(seen, key=estimate_tokens)
        sample = texts[:: max(1, len(texts) // 300)]
        counts = {text: count(text) for text in {*sample, *texts[-100:]}}
        largest = max(counts, key=counts.get)
        real = [counts[text] for text in sample]
        ratio = sum(map(estimate_tokens, sample)) / sum(real)
        print(
            f"{kind.name:<10}{statistics.median(real):>8.0f}{counts[largest]:>9}{ratio:>15.2f}"
            f"  {seen[largest]}"
        )


if __name__ == "__main__":
    main()
