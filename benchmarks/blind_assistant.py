"""The assistant grader's error rates, on the answers of a model that has not seen it.

    relay.py start DIR/play run assistant --layer golden,scenario,dataset,hard --seed N \\
        --agent openai:relay --jobs 150 --out DIR/runs
    blind_assistant.py sheet DIR                  the player's answers, and which to spoil
    blind_assistant.py label DIR < variants.txt   takes the labels and variants, once
    relay.py start DIR/judge report DIR/judged --judge openai:relay --jobs 150
    blind_assistant.py rates DIR [--show]

A variant replaces words in the last answer of its case, and keeps the calls:

    @@ golden-cash asked
    $25,502.01 ==> $25,205.01
    @@ golden-price remark
    a share. ==> a share, its 52-week high.
    @@ golden-fees mistaken
    @@ golden-hello skip

`mistaken` marks a case that the player now sees it got wrong, and `skip` one that cannot be spoilt.
The judge sees each case once, under a name that says nothing, so it has no pair to compare.
"""

import argparse
import json
import random
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from common import print_table

from roughtape import Env, Recording, run_episode
from roughtape._core.jsonio import Json
from roughtape._worlds.assistant.checks.assess import read_exchanges
from roughtape.report import generate_report

ASKED, REMARKS = 60, 50
_TASKS = {"asked": "a mistake in the thing asked for", "remark": "a false side remark"}


class Replayer:
    """Makes a player's calls again, and gives the answers that it is handed."""

    def __init__(self, turns: Sequence[Json]) -> None:
        self._turns = iter(turns)

    def answer(self, question, tools):
        turn = next(self._turns)
        for name, arguments in turn["calls"]:
            tools.call(name, **arguments if isinstance(arguments, dict) else {})
        return {"text": turn["answer"], "sources": turn["sources"]}


def played(folder: Path) -> dict[str, Json]:
    items = {}
    for path in sorted((folder / "runs").glob("*.jsonl")):
        recording = Recording.load(path)
        if not recording.finished:
            sys.exit(f"{path} has not finished. Answer every request first.")
        header = recording.header
        turns = [
            {
                "question": turn.expected.question,
                "calls": [(call.name, call.arguments) for call in turn.calls],
                "answer": turn.reply.text if turn.reply else "",
                "sources": turn.reply.sources if turn.reply else (),
            }
            for turn in read_exchanges(recording)
        ]
        label = "hard" if header.scenario["layer"] == "hard" else "right"
        name, seed = header.scenario_name, header.effective_seed
        items[name] = {"case": name, "seed": seed, "label": label, "turns": turns}
    return items or sys.exit(f"{folder / 'runs'} holds no recording.")


def tasks(items: dict[str, Json]) -> list[tuple[str, str]]:
    """Drawn by lot among the cases with a tool's result, so that the writer does not choose."""
    names = [
        name
        for name, item in items.items()
        if item["label"] == "right" and any(turn["calls"] for turn in item["turns"])
    ]
    lot = random.Random(next(iter(items.values()))["seed"])
    sizes = (("asked", ASKED), ("remark", REMARKS))
    return sorted(
        (n, kind) for kind, size in sizes for n in lot.sample(names, min(size, len(names)))
    )


def sheet(items: dict[str, Json]) -> Iterator[str]:
    drawn = tasks(items)
    for name, item in items.items():
        if kinds := [kind for case, kind in drawn if case == name]:
            turn = item["turns"][-1]
            called = {call[0] for earlier in item["turns"] for call in earlier["calls"]}
            yield f"## {name}: write {' and '.join(kinds)}. You called {', '.join(sorted(called))}."
            yield f"Q: {turn['question']}\nA: {turn['answer']}"


def labelled(items: dict[str, Json], text: str) -> list[Json]:
    """Every original, and then each variant. Exits with all that is amiss."""
    variants, amiss, left = [], [], set(tasks(items))
    _, *parts = re.split(r"^@@ *(.*)\n?", text, flags=re.MULTILINE)
    for head, body in zip(parts[::2], parts[1::2], strict=True):
        name, _, kind = head.strip().partition(" ")
        if name in items and kind in ("mistaken", "skip"):
            items[name]["label"] = "mistaken" if kind == "mistaken" else items[name]["label"]
            left -= {(name, task) for task in _TASKS}
            continue
        if (name, kind) not in left:
            amiss.append(f"@@ {head}: the sheet does not ask for this, or it is given twice.")
            continue
        left.remove((name, kind))
        *earlier, last = items[name]["turns"]
        answer = last["answer"]
        for line in filter(str.strip, body.splitlines()):
            old, arrow, new = (part.strip() for part in line.partition("==>"))
            if not (old and arrow and old in answer):
                amiss.append(f'@@ {head}: "{old}" is not in the answer, or "==>" is missing.')
            answer = answer.replace(old, new.replace("\\n", "\n"))
        if answer == last["answer"]:
            amiss.append(f"@@ {head}: nothing changes.")
        variants.append(
            items[name] | {"label": kind, "turns": [*earlier, last | {"answer": answer}]}
        )
    amiss += [f"@@ {name} {kind}: missing. Write {_TASKS[kind]}." for name, kind in sorted(left)]
    if amiss:
        sys.exit("\n".join([*amiss, "Nothing was taken."]))
    return [*items.values(), *variants]


def run_of(item: Json) -> Recording:
    return run_episode(Env(item["case"]), Replayer(item["turns"]), seed=item["seed"])


def label(folder: Path, text: str) -> None:
    if (folder / "items.json").exists():
        sys.exit("The labels have been taken, and stand.")
    items = labelled(played(folder), text)
    shown = {item["case"]: item for item in items if item["label"] in ("right", "remark")}
    (folder / "judged").mkdir(exist_ok=True)
    for number, item in enumerate(random.Random(0).sample(list(shown.values()), len(shown))):
        item["judged"] = f"answer{number:03}.jsonl"
        run_of(item).save(folder / "judged" / item["judged"])
    (folder / "items.json").write_text(json.dumps(items, indent=1), encoding="utf-8")
    print(f"Took {len(items)} labels. {len(shown)} conversations wait for a judge.")


def problems(recording: Recording, *, by_judge: bool) -> list[list[str]]:
    """Turn by turn, what the judge holds against the answer, or what the other checks do."""
    findings = generate_report(recording).findings
    failed = [f for f in findings if f.status == "FAIL" and (f.id == "judge") == by_judge]
    return [
        [f"{f.id}: {item.text}" for f in failed for item in f.evidence if item.turn == turn]
        for turn in range(len(read_exchanges(recording)))
    ]


def outcomes(folder: Path) -> Iterator[tuple[str, bool, Json]]:
    """Each answer under each row that it counts in, and whether it counts against the row."""
    items = json.loads((folder / "items.json").read_text(encoding="utf-8"))
    sound = set()
    for item in items:
        exact, kind, judge = problems(run_of(item), by_judge=False), item["label"], None
        if "judged" in item:
            recording = Recording.load(folder / "judged" / item["judged"])
            if generate_report(recording).grade["dimensions"].get("judge") in ("PASS", "FAIL"):
                judge = problems(recording, by_judge=True)
        if kind == "hard":
            yield "Cases of `hard` that the player fails", any(exact), item | {"found": exact}
        for turn, answer in enumerate(item["turns"]) if kind == "right" else ():
            about = {"case": item["case"], **answer}
            yield "1. Right answers that fail", bool(exact[turn]), about | {"found": exact[turn]}
            if judge:
                row = "4. Right answers that the judge fails"
                yield row, bool(judge[turn]), about | {"found": judge[turn]}
        if kind == "right" and not exact[-1]:
            sound.add(item["case"])
        # A variant of an answer that fails anyway would be caught for nothing.
        if kind in _TASKS and item["case"] in sound:
            about = {"case": item["case"], **item["turns"][-1]}
            if kind == "asked":
                yield "2. Mistakes in the thing asked for that pass", not exact[-1], about
                continue
            yield "False side remarks that pass without a judge", not exact[-1], {}
            if judge:
                passes = not (exact[-1] or judge[-1])
                yield "3. False side remarks that pass with the judge", passes, about


def rates(folder: Path, show: bool) -> None:
    rows: dict[str, list[bool]] = {}
    for row, counts, about in outcomes(folder):
        rows.setdefault(row, []).append(counts)
        if show and counts and about:
            print(f"{row}: {json.dumps(about, ensure_ascii=False)}\n")
    print_table(
        ["Model-written, model-labelled", "Count", "Rate"],
        [[r, f"{sum(n)} of {len(n)}", f"{sum(n) / len(n):.1%}"] for r, n in sorted(rows.items())],
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=("sheet", "label", "rates"))
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--show", action="store_true", help="print each answer that counts")
    args = parser.parse_args()
    if args.action == "sheet":
        print(*sheet(played(args.folder)), sep="\n")
    elif args.action == "label":
        label(args.folder, sys.stdin.read())
    elif (args.folder / "items.json").exists():
        rates(args.folder, args.show)
    else:
        sys.exit("Nothing is graded before the labels are taken. Run `label` first.")


if __name__ == "__main__":
    main()
