"""The README, the tutorial and the guides run as written, and every link leads somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pytest
from release.loopback import environment
from release.surface import EXTRAS

from roughtape._frontends.cli.main import COMMANDS
from roughtape._worlds.trading.checks.paired.kinds import PAIRED_CHECKS

ROOT = Path(__file__).parents[2]
GUIDES = ("tutorial", "agents", "llm", "rl", "assistant", "events", "mcp")
REFERENCE = ("running", "scenarios", "sweeps")
PAGES = ["README.md", *(f"docs/{name}.md" for name in GUIDES + REFERENCE)]
NEEDS = {
    "README.md": "openai",
    "docs/llm.md": "openai",
    "docs/rl.md": "gymnasium",
    "docs/assistant.md": "openai",
    "docs/mcp.md": "mcp",
    "docs/sweeps.md": "distributed",
}
# Blocks that cannot be run, by page and first characters, with the reason.
NOT_RUN = {
    ("docs/events.md", '{"asset": "E1-A"'): "It shows the forms of an order, and is no program.",
    ("docs/assistant.md", '{"false_statements"'): "It shows a judge's reply.",
}
# What makes a long command short. `compare` needs six seeds to call a difference clear.
CUTS = {
    r"alpaca:\.venv/bin/": "alpaca:",
    r"(signoff --agent examples/\S+)": r"\1 --only stock-split",
    r"signoff (--agent (?!.*--only))": r"signoff --only half-day --seeds 1 --dry-run \1",
    r"run stress (.*)--seeds \S+ --repeats \d+": r"run flash-crash \1--seeds 1..6 --repeats 2",
    r"run stress (.*--scheduler)": r"run flash-crash \1",
    r"--seeds 1\.\.\d+(?!\d| --repeats)": "--seeds 1",
    r"(run assistant --agent \S+\.py)": r"\1 --category lookup",
}
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str
    # The last line before it.
    lead: str


def blocks_of(page):
    text = (ROOT / page).read_text("utf-8")
    found = [
        Block(match[2] or "sh", match[3], text[: match.start()].rstrip().rpartition("\n")[2])
        for match in FENCE.finditer(text)
    ]
    assert 2 * len(found) == len(re.findall("```|~~~", text)), f"{page} has a fence of a new form"
    return found


class Reader:
    """Someone who follows a page from top to bottom, in a fresh clone."""

    def __init__(self, cli, server, request):
        self.cli, self.server, self.request = cli, server, request
        self.printed = ""

    def follow(self, block):
        runners = {"sh": self.shell, "python": self.python, "text": self.output}
        runners |= {"json": self.settings, "toml": self.settings}
        assert block.language in runners, f"Run this block, or list it in NOT_RUN:\n{block.text}"
        runners[block.language](block)

    def shell(self, block):
        for line in block.text.replace("\\\n", " ").splitlines():
            for extras in re.findall(r'"\.\[(.*?)\]"', line):
                assert set(extras.split(",")) <= set(EXTRAS), line
            for pattern, shorter in CUTS.items():
                line = re.sub(pattern, shorter, line)
            match shlex.split(line, comments=True):
                case [] | ["export", "OPENAI_API_KEY=..." | "ANTHROPIC_API_KEY=..."]:
                    pass
                case ["pip", "install", target] if re.fullmatch(r"\.(\[.+\])?", target):
                    assert target == "." or f'"{target}"' in line, f"zsh needs quotes: {line}"
                case ["roughtape", *words]:
                    self.command(*words, status=int(line.endswith("# exits with 1")))
                case _:
                    pytest.fail(f"Run this line, or list its block in NOT_RUN: {line}")

    def command(self, *words, status=0):
        words = list(words)
        for index, word in enumerate(words):
            if words[index - 1] == "--base-url":
                words[index] = self.server.url
            elif words[index - 1] == "--scheduler":
                words[index] = self.request.getfixturevalue("cluster").scheduler_address
            else:
                assert "://" not in word, f"{word} has no stand-in on loopback"
        if words[0] == "compare" and not Path(words[2]).exists():
            shutil.copytree(words[1], words[2])
        asked = len(self.server.requests)
        done = self.cli(*words)
        assert done.status == status, f"roughtape {shlex.join(words)}\n{done.out}\n{done.err}"
        is_model = any(word.startswith(("openai:", "anthropic:")) for word in words)
        assert (len(self.server.requests) > asked) == (is_model and "--dry-run" not in words)
        # An agent that crashes still gives status 0.
        assert is_model or not re.search(r"(?m)^(FAIL|WARN) +agent_errors", done.out), done.out
        self.printed = done.out

    def python(self, block):
        assert "://" not in block.text, "A host in a snippet needs a stand-in on loopback."
        named = re.search(r"`(\w+\.py)`:$", block.lead)
        path = Path(named[1] if named else "snippet.py")
        path.write_text(block.text, encoding="utf-8")
        self.process(sys.executable, path)
        for function, scenario in (("answer", "golden-cash"), ("decide", "sideways-chop")):
            if re.search(rf"(?m)^(async )?def {function}\(", block.text):
                self.command("run", scenario, "--agent", path.name)

    def settings(self, block):
        data = (json if block.language == "json" else tomllib).loads(block.text)
        if named := re.search(r"Save this as `(\w+\.toml)`:$", block.lead):
            Path(named[1]).write_text(block.text, encoding="utf-8")
        elif servers := data.get("mcpServers") or data.get("mcp_servers"):
            entry = servers["roughtape"]
            words = [word.replace("/path/to/", "") for word in entry["args"]]
            self.process(Path(entry["command"]).name, *words)
        else:
            Path("snippet.toml").write_text(block.text, encoding="utf-8")
            self.command("run", "snippet.toml", "--agent", "builtin:idle")

    def output(self, block):
        """Each passage is printed by the last command. `...` and empty lines part them."""
        for passage in re.split(r"(?m)^(?:\.\.\.)?\n", block.text):
            assert passage.rstrip("\n") in self.printed, f"{passage}\nis not in:\n{self.printed}"

    def process(self, *command):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
        assert done.returncode == 0, done.stderr.decode()


@pytest.fixture
def reader(cli, server, request, monkeypatch):
    wanted = environment(server)
    wanted["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), wanted["PATH"]])
    for name in set(os.environ) - set(wanted):
        monkeypatch.delenv(name)
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy("examples/classic_bot.py", "bot.py")
    Path("strategy.txt").write_text("Trade with care.", encoding="utf-8")
    return Reader(cli, server, request)


@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs_as_written(page, reader):
    pytest.importorskip(NEEDS.get(page, "roughtape"))
    if page == "docs/mcp.md" and not shutil.which("roughtape-mcp"):
        pytest.skip("needs roughtape's installed commands")
    if page == "docs/sweeps.md":
        reader.command("init")
    skipped = tuple(start for place, start in NOT_RUN if place == page)
    blocks = [block for block in blocks_of(page) if not block.text.startswith(skipped)]
    assert blocks
    for block in blocks:
        reader.follow(block)


@pytest.mark.parametrize("page, start", NOT_RUN)
def test_each_excuse_is_for_one_block(page, start):
    assert sum(block.text.startswith(start) for block in blocks_of(page)) == 1


def prose_of(path):
    return FENCE.sub("", path.read_text("utf-8"))


def anchors_of(path):
    """As GitHub makes them."""
    titles = re.findall(r"(?m)^#+ +(.*?) *$", prose_of(path))
    plain = (re.sub(r"\]\(.*?\)", "", title).lower() for title in titles)
    slugs = Counter(re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in plain)
    return {slug + f"-{n}" * bool(n) for slug, count in slugs.items() for n in range(count)}


def links_of(path):
    prose = re.sub(r"`[^`\n]*`", "code", prose_of(path))
    for link in re.findall(r"\]\(([^)\s]+)", prose):
        if not re.match(r"\w+:", link):
            name, _, anchor = unquote(link).partition("#")
            yield link, (path.parent / name).resolve() if name else path.resolve(), anchor


MARKDOWN = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_every_link_and_anchor_resolves():
    broken = [
        f"{path.name}: {link}"
        for path in MARKDOWN
        for link, target, anchor in links_of(path)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken, "\n".join(broken)


def test_every_page_is_linked_from_another():
    linked = {to for path in MARKDOWN for _, to, _ in links_of(path) if to != path.resolve()}
    assert [path.name for path in ROOT.glob("docs/*.md") if path.resolve() not in linked] == []


def test_every_command_is_listed():
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    assert sorted(re.findall(r"(?m)^\| `(\w+)", page)) == sorted(COMMANDS)


def test_every_trading_check_has_an_example(cli):
    cli("run", "half-day", "--agent", "builtin:idle", "--seed", "1", "--every", "1d")
    card = json.loads(Path("half-day-seed1.json").read_text("utf-8"))
    shown = re.findall(r"(?m)^\*\*`(\w+)`", (ROOT / "docs/checks.md").read_text("utf-8"))
    paired = re.findall(r"(?m)^\| `(\w+)`", (ROOT / "docs/placebos.md").read_text("utf-8"))
    assert set(card["grade"]["dimensions"]) - {"agent_errors", "rules"} == set(shown)
    assert set(PAIRED_CHECKS) == set(paired)
