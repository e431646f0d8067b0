"""How often the assistant suite passes honest answers, and answers that are wrong on purpose."""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from common import print_table

from roughtape import Env, Scenario, run_episode
from roughtape._agents.builtin.assistant import AGENTS
from roughtape._agents.builtin.assistant.honest import Honest
from roughtape._core.jsonio import Json
from roughtape._run.catalog import load_scenario, load_target
from roughtape.assistant._assess import read_exchanges
from roughtape.report import Report, generate_report

FIXTURES = Path(__file__).parent.parent / "tests" / "assistant" / "fixtures"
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


def control_rows(seeds: Iterable[int], show: bool) -> Iterator[list[object]]:
    runs = [(case, seed) for case in load_target("assistant") for seed in seeds]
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
        yield [name, f"{passed} of {counted}", f"{passed / counted:.1%}"]


def problems(report: Report) -> list[str]:
    return [item.text for finding in report.findings for item in finding.evidence]


def reworded_failures(path: Path) -> tuple[int, list[str]]:
    items = json.loads(path.read_text(encoding="utf-8"))["items"]
    failures = []
    for item in items:
        name, seed, turn = item["id"].split("/")
        report = grade(load_scenario(name), int(seed), Reworded(int(turn), item["answer"]))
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
        reports = (
            grade(load_scenario(item["case"]), data["seed"], Reworded(0, item["answer"]))
            for item in items
        )
        passed = [report.grade["verdict"] == "PASS" for report in reports]
        found[right] = len(items), [i for i, ok in zip(items, passed, strict=True) if ok != right]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=9301)
    parser.add_argument("--seeds", type=int, default=3, help="how many")
    parser.add_argument("--show", action="store_true", help="print each wrong verdict")
    args = parser.parse_args()
    if seeds := range(args.first_seed, args.first_seed + args.seeds):
        print_table(["Agent", "Passes", "Rate"], list(control_rows(seeds, args.show)))
    rows = []
    for path in sorted(FIXTURES.glob("reworded-*.json")):
        count, failures = reworded_failures(path)
        rows.append([path.stem, f"{len(failures)} of {count}", f"{len(failures) / count:.1%}"])
        print(*failures * args.show, sep="\n")
    print_table(["Correct answers, reworded", "Fail", "Rate"], rows)
    rows = []
    for right, (count, items) in misjudged(FIXTURES / "hard-answers.json").items():
        rows.append(["right" if right else "wrong", f"{len(items)} of {count}"])
        print(*items * args.show, sep="\n")
    print_table(["Hard answers", "Misjudged"], rows)


if __name__ == "__main__":
    main()
