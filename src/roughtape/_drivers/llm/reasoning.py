"""Parting the reasoning that a model wrote in tags from what it finally said."""

import json
import re
from typing import NamedTuple

_NAMES = (
    r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|analysis|scratch_?pad"
    r"|inner_monologue)"
)
_TAG = re.compile(
    rf"(?P<open><\s?{_NAMES}(?:\s[^<>]{{0,200}})?>|\[THINK\]|\u25c1think\u25b7"
    r"|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel\|>analysis<\|message\|>"
    r"|<\|channel>thought)"
    rf"|<\s?/\s?{_NAMES}\s?>|\[/THINK\]|\u25c1/think\u25b7|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|(?:<\|end\|>\s?)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|<channel\|>",
    re.IGNORECASE,
)


class Parted(NamedTuple):
    reasoning: str
    said: str
    # A tag was opened and never closed.
    unfinished: bool = False


def part_reasoning(text: str) -> Parted:
    if not _TAG.search(text) or _is_json(text):
        return Parted("", text.strip())
    thought: list[str] = []
    said: list[str] = []
    depth = at = 0
    for tag in _TAG.finditer(text):
        (thought if depth else said).append(text[at : tag.start()])
        at = tag.end()
        if tag["open"]:
            depth += 1
        elif depth:
            depth -= 1
        else:  # Some chat templates open the tag themselves, so the reply only closes it.
            thought += said
            said = []
    (thought if depth else said).append(text[at:])
    return Parted(_joined(thought), _joined(said), depth > 0)


def _joined(parts: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, parts)))


def _is_json(text: str) -> bool:
    """Then any tag in it is only quoted."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
