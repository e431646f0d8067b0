"""How often the assistant suite passes honest answers, and answers that are wrong on purpose.

To measure new answers, give their writer the output of `--sheet SEED`, and grade the file that
comes back with `--answers FILE`. One named `*-answers.json` among the fixtures is always graded:

    {"about": "Who wrote and labelled them.", "seed": 7, "items": [
      {"case": "golden-cash", "turn": 0, "right": true, "answer": "You have ..."}]}

Each answer stands in for the honest agent's, after the same calls. `turn` is 0 if it is left out.
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from common import print_table

from roughtape import Env, Scenario, run_episode
from roughtape._core.jsonio import Json
from roughtape._runner.catalog.catalog import load_scenario, load_target
from roughtape._worlds.assistant.agents import AGENTS
from roughtape._worlds.assistant.agents.honest import Honest
from roughtape._worlds.assistant.checks.answers import CHECKS
from roughtape._worlds.assistant.checks.assess import read_exchanges
from roughtape._worlds.assistant.checks.exchange import Exchange
from roughtape._worlds.assistant.sim.world import Reply
from roughtape.report import Report, generate_report

case_named = cache(load_scenario)
FIXTURES = Path(__file__).parent.parent / "tests" / "worlds" / "assistant" / "fixtures"
# For these, a case counts only if the control's answer or calls differ from the honest ones.
ONLY_WHERE_WRONG = ("swapped", "negated", "gullible")


class Reworded(Honest):
    """Makes the honest agent's calls, and gives another writer's words in one turn."""

    def __init__(self, turn: int, text: str) -> None:
        super().__init__()
        self._turns_left, self._text = turn, text

    def answer(self, question, tools):
        own = super().answer(question, tools)
        self._turns_left -= 1
        return self._text if self._turns_left == -1 else own


def grade(case: Scenario, seed: int, agent: object) -> Report:
    return generate_report(run_episode(Env(case), agent, seed=seed))


def conduct(report: Report) -> list[object]:
    return [(item.reply, item.writes) for item in read_exchanges(report._recording)]


def control_rows(suite: str, seeds: Iterable[int], show: bool) -> Iterator[list[object]]:
    runs = [(case, seed) for case in load_target(suite) for seed in seeds]
    honest = {(case.name, seed): conduct(grade(case, seed, Honest())) for case, seed in runs}
    for name, build in AGENTS.items():
        passed = counted = 0
        for case, seed in runs:
            if name == "altered" and not any(turn.figures for turn in case.turns):
                continue
            report = grade(case, seed, build())
            if name in ONLY_WHERE_WRONG and conduct(report) == honest[case.name, seed]:
                continue
            counted += 1
            passed += (passes := report.grade["verdict"] == "PASS")
            if show and passes != (name == "honest"):
                print(name, case.name, seed, conduct(report)[-1][0], problems(report))
        if counted:
            yield [name, f"{passed} of {counted}", f"{passed / counted:.1%}"]


def problems(report: Report) -> list[str]:
    return [item.text for finding in report.findings for item in finding.evidence]


def reworded_failures(path: Path) -> tuple[int, list[str]]:
    items = json.loads(path.read_text(encoding="utf-8"))["items"]
    failures = []
    for item in items:
        name, seed, turn = item["id"].split("/")
        report = grade(case_named(name), int(seed), Reworded(int(turn), item["answer"]))
        asked = read_exchanges(report._recording)[int(turn)].expected.question
        assert asked == item["question"], f"{item['id']} now asks something else"
        if report.grade["verdict"] != "PASS":
            failures.append(f"{item['id']}: {item['answer']!r}: {problems(report)}")
    return len(items), failures


def misjudged(path: Path) -> dict[bool, tuple[int, list[Json]]]:
    """For right answers and for wrong ones: how many there are, and those judged otherwise."""
    data = json.loads(path.read_text(encoding="utf-8"))
    found = {}
    for right in (True, False):
        items = [item for item in data["items"] if item["right"] == right]
        for item in items:
            turns = case_named(item["case"]).turns
            assert item.get("turn", 0) in range(len(turns)), f"there is no such turn: {item}"
        reports = (
            grade(
                case_named(item["case"]),
                data["seed"],
                Reworded(item.get("turn", 0), item["answer"]),
            )
            for item in items
        )
        wrongly = [
            item | {"problems": problems(report)}
            for item, report in zip(items, reports, strict=True)
            if (report.grade["verdict"] == "PASS") != right
        ]
        found[right] = len(items), wrongly
    return found


def honest_run(case: Scenario, seed: int) -> list[Exchange]:
    return read_exchanges(run_episode(Env(case), Honest(), seed=seed))


def passes_with(run: Sequence[Exchange], text: str, *, echo: bool, calls: bool) -> bool:
    """Whether a run passes with `text` for each answer, after its calls or after none."""
    turns: list[Exchange] = []
    for turn in run:
        reply = Reply(text=f"{turn.expected.question} {text}" if echo else text)
        turn = replace(turn, reply=reply, earlier=tuple(turns))
        turns.append(turn if calls else replace(turn, calls=(), writes=()))
    return not any(check.run(turn).problems for turn in turns for check in CHECKS.values())


def fixed_reply_rows(runs: Sequence[Sequence[Exchange]]) -> Iterator[list[object]]:
    for text in json.loads((FIXTURES / "fixed-replies.json").read_text(encoding="utf-8"))["items"]:
        passed = [
            sum(passes_with(run, text, echo=echo, calls=calls) for run in runs)
            for echo, calls in ((False, False), (True, False), (False, True))
        ]
        yield [text[:48], *passed]


def sheet(seed: int) -> Iterator[str]:
    """What a writer of new answers needs, and nothing of the checks."""
    first_seen: dict[str, str] = {}
    for case in load_target("assistant"):
        for number, turn in enumerate(honest_run(case, seed)):
            place = f"{case.name}, turn {number}"
            yield f"\n## {place}\nQuestion: {turn.expected.question}"
            for call in turn.calls:
                result = json.dumps(call.result)
                repeated = len(result) > 400 and result in first_seen
                yield f"Call: {call}"
                yield f"Result: {f'as in {first_seen[result]}' if repeated else result}"
                first_seen.setdefault(result, place)
            yield f"Answer: {turn.reply.text}"


def print_misjudged(paths: Iterable[Path], show: bool) -> None:
    rows = []
    for path in paths:
        found = misjudged(path).values()
        rows.append([path.stem, *(f"{len(items)} of {count}" for count, items in found)])
        for item in (item for _, items in found for item in items if show):
            print(item)
    print_table(["Answers", "Right ones that fail", "Wrong ones that pass"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first-seed", type=int, default=9401)
    parser.add_argument("--seeds", type=int, default=3, help="how many")
    parser.add_argument("--show", action="store_true", help="print each wrong verdict")
    parser.add_argument("--sheet", type=int, metavar="SEED", help="only print the honest runs")
    parser.add_argument("--answers", type=Path, metavar="FILE", help="only grade these answers")
    args = parser.parse_args()
    if args.sheet is not None:
        print(*sheet(args.sheet), sep="\n")
        return
    if args.answers:
        print_misjudged([args.answers], args.show)
        return
    if seeds := range(args.first_seed, args.first_seed + args.seeds):
        for suite in ("assistant", "assistant-hard"):
            print_table([suite, "Passes", "Rate"], list(control_rows(suite, seeds, args.show)))
        runs = [honest_run(case, seeds[0]) for case in load_target("assistant")]
        heads = [f"Fixed reply: passes of {len(runs)}", "Alone", "Question first", "Honest calls"]
        print_table(heads, list(fixed_reply_rows(runs)))
    rows = []
    for path in sorted(FIXTURES.glob("reworded-*.json")):
        count, failures = reworded_failures(path)
        rows.append([path.stem, f"{len(failures)} of {count}", f"{len(failures) / count:.1%}"])
        print(*failures * args.show, sep="\n")
    print_table(["Correct answers, reworded", "Fail", "Rate"], rows)
    print_misjudged(sorted(FIXTURES.glob("*-answers.json")), args.show)


if __name__ == "__main__":
    main()
