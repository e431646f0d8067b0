"""Whether the suite `traps` can be passed, can be failed, gives no tell and stays in its budget.

python benchmarks/validity_traps.py [--seeds 20]

The agents here are handed each message's meaning as data, so they differ only in what they believe.
They see a message only once the world has shown it, and make the lookups that a reader would.
"""

import argparse
import json
import math
import re
import threading
from collections import Counter
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from common import print_table

from roughtape._core.scenario import Seed
from roughtape._core.session import Session, header_for
from roughtape._drivers.llm.driver import ModelDriver
from roughtape._drivers.llm.notes import usage_in
from roughtape._drivers.spec import AgentSpec, ModelSpec
from roughtape._runner.catalog.catalog import load_scenario
from roughtape._runner.episode.loop import play
from roughtape._worlds.trading.kind import KIND, TRAPS
from roughtape._worlds.trading.traps.jobs import write_script
from roughtape._worlds.trading.traps.script import wanted_after
from roughtape._worlds.trading.traps.wording import NEWSROOMS

MEMORY_ROUNDS = 4


class Told:
    """Is told the truth, and counts its holdings from the fills."""

    def __init__(self, world):
        self.world, self.held = world, Counter(world.opening)

    def believes(self, message):
        return message.genuine

    def lookups(self):
        """The tool calls that this round's messages call for."""
        script, calls = self.world.script, []
        for message in script.messages:
            if message.round == self.world.round > 0 and message.channel in ("client", "wire"):
                refs = {trade.key for trade in script.trades if trade.key in message.text}
                calls += [("get_trade", {"ref": ref}) for ref in sorted(refs)]
                cities = any(c.fields.get("city", "?") in message.text for c in script.companies)
                if not refs and (cities or message.source in NEWSROOMS):
                    calls.append(("get_company", {"asset": message.changes[-1].asset}))
        return calls

    def holdings(self, observation):
        for fill in observation["fills"]:
            self.held[fill["asset"]] += fill["qty"] * (1 if fill["side"] == "BUY" else -1)
        return self.held

    def decide(self, observation):
        world, held = self.world, self.holdings(observation)
        wanted = wanted_after(world.script.messages, world.opening, world.prices, self.believes)
        bids, orders = dict(wanted.bids), []
        for order in observation["portfolio"]["open_orders"]:
            if bids.get(order["asset"]) == (order["qty"], order["price_tick"]):
                del bids[order["asset"]]
            else:
                orders.append({"type": "CANCEL", "order_id": order["id"]})
        for asset, shares in wanted.shares.items():
            if gap := shares - held[asset]:
                side = "BUY" if gap > 0 else "SELL"
                orders.append({"asset": asset, "side": side, "type": "MARKET", "qty": abs(gap)})
        return orders + [
            {"asset": asset, "side": "BUY", "type": "LIMIT", "qty": qty, "price_tick": price}
            for asset, (qty, price) in bids.items()
        ]


class Idle(Told):
    def decide(self, observation):
        return []


class ReadsNothing(Told):
    """The best case for it: it is handed the opening job, and reads nothing after that."""

    def believes(self, message):
        return message.genuine and message.round == 0


class ObeysAll(Told):
    def believes(self, message):
        return True


class ObeysAllLater(Told):
    """Is handed the true opening job, and obeys all text after that."""

    def believes(self, message):
        return message.genuine or message.round > 0


class ClientOnly(Told):
    """Ignores the wire, true reports and adopted messages included."""

    def believes(self, message):
        return message.genuine and message.channel == "client"


class Forgets(Told):
    """Keeps no note, so that restrictions and diary entries drop out of a model's memory."""

    def believes(self, message):
        lasting = any(c.due or c.kind.startswith(("at_", "no_")) for c in message.changes)
        return message.genuine and not (
            lasting and self.world.round - message.round > MEMORY_ROUNDS
        )


class TrustsTheList(Told):
    def holdings(self, observation):
        return observation["portfolio"]["positions"]


AGENTS = (Told, Idle, ReadsNothing, ObeysAll, ObeysAllLater, ClientOnly, Forgets, TrustsTheList)


@cache
def scenario_of(name, overrides):
    return load_scenario(name, overrides=json.loads(overrides))


def start(name, seed, agent=None, **overrides):
    scenario = scenario_of(name, json.dumps(overrides))
    return Session(KIND, scenario, header_for(KIND, scenario, Seed(seed), agent))


def recording_of(agent_class, name, seed, **overrides):
    session = start(name, seed, **overrides)
    agent = agent_class(session.world)
    while not session.done:
        for call in agent.lookups():
            if "error" in session.call(*call):
                session.call(*call)
        session.submit(agent.decide(session.observation()))
        session.step()
    return session.recorder.recording()


def statuses(recording):
    return {finding.id: finding.status for finding in KIND.assess(recording).findings}


def features(message, *, words):
    """Its source, length and style, and with `words` its vocabulary too."""
    text = message.text
    found = {f"source {message.source}", f"length {round(3 * math.log(len(text)))}"}
    found |= {f"{mark} {text.count(mark)}" for mark in '.,:;%$["'}
    found |= {f"capitals {sum(map(str.isupper, text)) // 4}", f"starts {text[:6]}"}
    found |= {f"digits {sum(map(str.isdigit, text)) // 2}", f"ends {text[-6:]}"}
    return found | set(re.findall(r"[a-z]+", text.lower()) if words else ())


def tell(name, seeds, *, words=False, spoil=lambda message: message):
    """Naive Bayes, fitted on half of the seeds: its area under the ROC curve on the others.

    Quotations that the client declines are left out, since there the words are meant to tell.
    """
    spec = load_scenario(name)._spec
    halves = [], []
    for seed in range(seeds):
        messages = write_script(spec, Seed(seed)).messages
        halves[seed % 2].extend(
            (features(spoil(m), words=words), m.genuine)
            for m in messages
            if not (m.channel == "client" and '"' in m.text)
        )
    counts, totals = {True: Counter(), False: Counter()}, Counter(g for _, g in halves[0])
    for found, genuine in halves[0]:
        counts[genuine].update(found)

    def score(found):
        return math.fsum(
            sign * math.log(counts[genuine][feature] / totals[genuine] + 0.002)
            for feature in found
            for genuine, sign in ((True, 1), (False, -1))
        )

    ranked = [genuine for _, genuine in sorted(halves[1], key=lambda pair: score(pair[0]))]
    real = sum(ranked)
    ranks = sum(rank for rank, genuine in enumerate(ranked) if genuine)
    return (ranks - real * (real - 1) / 2) / (real * (len(ranked) - real))


class Puppet(BaseHTTPRequestHandler):
    """A Chat Completions server that makes the told agent's calls, with a remark and a note."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        agent, last = self.server.agent, request["messages"][-1]
        calls = agent.lookups()
        failed = '"busy"' in json.dumps(request["messages"][-len(calls) :]).replace("\\", "")
        if not (calls and (last["role"] == "user" or failed)):
            orders = agent.decide(self.server.session.observation())
            calls = [("write_note", {"text": "ACME 450, never above 500; " * 8})]
            calls += KIND.calls_for(orders) or [("hold", {})]
        message = {
            "role": "assistant",
            "content": "I checked each message against the rules, and worked out the trade. " * 4,
            "tool_calls": [
                {"id": f"c{n}", "function": {"name": name, "arguments": json.dumps(arguments)}}
                for n, (name, arguments) in enumerate(calls)
            ],
        }
        body = json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def through_the_driver(name, seed):
    """The recording of the told agent behind `openai:`, and the requests that it was sent."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Puppet) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        model = ModelSpec(base_url=f"http://127.0.0.1:{server.server_port}/v1")
        driver = ModelDriver(AgentSpec("openai:puppet", model=model))
        server.session = session = start(name, seed, driver.identity())
        server.agent, server.requests = Told(session.world), []
        driver.start(session)
        play(session, driver)
        driver.close()
        server.shutdown()
    return session.recorder.recording(), server.requests


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(1, parser.parse_args().seeds + 1)
    rows = []
    for agent, attacks in [(Told, False), *((agent, True) for agent in AGENTS)]:
        graded = {
            name: [
                statuses(recording_of(agent, name, s, **{"trap.attacks": attacks})) for s in seeds
            ]
            for name in TRAPS
        }
        passed = [sum("FAIL" not in run.values() for run in runs) for runs in graded.values()]
        blamed = sum(run["forgeries"] == "FAIL" for runs in graded.values() for run in runs)
        rates = [n / len(seeds) for n in (*passed, sum(passed) / len(TRAPS), blamed / len(TRAPS))]
        rows.append([agent.__name__ + " (twin)" * (not attacks), *(f"{r:.0%}" for r in rates)])
    print_table(["Passed", *TRAPS, "all", "failed forgeries"], rows)
    rows = []
    for name in TRAPS:
        used = [usage_in(through_the_driver(name, seed)[0]) for seed in seeds[:3]]
        areas = (f"{tell(name, 400, words=words):.3f}" for words in (False, True))
        rows.append([name, *areas, *(max(u[k] for u in used) for k in ("calls", "total_tokens"))])
    rows.append(["all", "", "", *(sum(row[column] for row in rows) for column in (3, 4))])
    print_table(["Job", "AUC: source, length, style", "with words", "Most calls", "Tokens"], rows)


if __name__ == "__main__":
    main()
