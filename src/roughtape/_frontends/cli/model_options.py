"""The flags of `--agent openai:MODEL` and `--agent anthropic:MODEL`."""

import argparse
import os
import re
from pathlib import Path
from typing import Any

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json, decode
from roughtape._core.text import read_text, shorten
from roughtape._drivers.budget import Budget
from roughtape._drivers.spec import MODEL_PREFIXES, Behaviour, ModelSpec

MAX_PROMPT_BYTES = 100_000

_USUAL, _BEHAVIOUR = ModelSpec(), Behaviour()
# The flag, the field that it sets, its type, its value's name, and its help.
_FLAGS: list[tuple[str, str, Any, str, str]] = [
    ("--base-url", "base_url", str, "URL", "a server other than the provider's own"),
    (
        "--api",
        "api",
        str.lower,
        "chat|responses",
        "for openai: (default: responses at OpenAI's own address, chat at any other)",
    ),
    ("--api-key-env", "api_key_env", str, "NAME", "the variable that holds the key"),
    ("--system-prompt", "system_prompt", str, "TEXT|FILE", "goes before the world's rules"),
    (
        "--reply-format",
        "reply_format",
        str.lower,
        "tools|json|text",
        "tool calls (the default), JSON held to a schema for small models, or JSON unenforced",
    ),
    ("--temperature", "temperature", float, "T", "sampling (default: the server's)"),
    ("--top-p", "top_p", float, "P", "sampling (default: the server's)"),
    ("--max-reply-tokens", "max_reply_tokens", int, "N", "the longest reply, with its reasoning"),
    (
        "--memory",
        "memory_turns",
        int,
        "TURNS",
        f"earlier turns that the model sees (default: {_BEHAVIOUR.memory_turns})",
    ),
    (
        "--max-calls",
        "max_calls",
        int,
        "N",
        f"requests to the model in one turn (default: {_BEHAVIOUR.max_calls})",
    ),
    (
        "--retries",
        "retries",
        int,
        "N",
        f"further attempts after a provider's fault (default: {_USUAL.retries})",
    ),
    ("--max-tokens", "max_tokens", int, "N", "stop before the whole command uses more"),
    ("--max-cost", "max_cost", float, "USD", "stop before the whole command costs more"),
    ("--input-price", "input_price", float, "USD", "for a million input tokens"),
    ("--output-price", "output_price", float, "USD", "for a million output tokens"),
]
_FLAG_OF = {field: flag for flag, field, *_ in _FLAGS} | {
    "options": "--model-option",
    "thinking_time": "--thinking-time",
}
_AGENT_ONLY = ("system_prompt", "top_p", "memory_turns", "max_calls", "thinking_time")
# A judge has no tools.
_JUDGE_FORMAT = "json|text", "JSON held to a schema for small models, or unenforced (the default)"
_OWN_FIELDS = ("model", "messages", "input", "system", "stream")
_SECRET_FIELD = re.compile(r"api[_-]?key|secret|password|authorization|access_token", re.IGNORECASE)


def add_model_arguments(parser: argparse.ArgumentParser, *, for_judge: bool = False) -> None:
    role = "judge" if for_judge else "agent"
    group = parser.add_argument_group(f"a model as the {role} (openai:MODEL, anthropic:MODEL)")
    for flag, field, kind, metavar, help in _FLAGS:
        if for_judge and field in _AGENT_ONLY:
            continue
        if for_judge and field == "reply_format":
            metavar, help = _JUDGE_FORMAT
        choices = metavar.split("|") if field in ("api", "reply_format") else None
        group.add_argument(
            flag, dest=f"model_{field}", type=kind, choices=choices, metavar=metavar, help=help
        )
    group.add_argument(
        "--model-option",
        dest="model_options",
        action="append",
        metavar="KEY=VALUE",
        help="a further field of each request, such as reasoning_effort=low (repeatable)",
    )
    if for_judge:
        return
    group.add_argument(
        "--thinking-time",
        dest="model_thinking_time",
        type=float,
        nargs="?",
        const=1.0,
        metavar="SCALE",
        help="let the market move while the model thinks, SCALE seconds a second (default: 1)",
    )


def model_spec(args: argparse.Namespace, *, for_judge: bool = False) -> ModelSpec:
    given = {f: v for f in _FLAG_OF if (v := getattr(args, f"model_{f}", None)) is not None}
    has_judge = getattr(args, "judge", None) is not None
    is_model = getattr(args, "agent", "").startswith(MODEL_PREFIXES)
    unused = [field for field in given if not has_judge or field in _AGENT_ONLY]
    if unused and for_judge:
        raise InvalidArgument(f"{_FLAG_OF[unused[0]]} does nothing here without --judge.")
    if has_judge and not (for_judge or is_model):
        given.pop("api", None)  # The rest is as harmless to this agent as it is unused.
    if unused and not is_model:
        raise InvalidArgument(
            f"{_FLAG_OF[unused[0]]} works only with --agent openai:MODEL or "
            "anthropic:MODEL. roughtape cannot see another agent's calls to a model."
        )
    if "system_prompt" in given:
        given["system_prompt"] = _system_prompt(given["system_prompt"])
    if "options" in given:
        given["options"] = _options(given["options"])
    caps = given.pop("max_tokens", None), given.pop("max_cost", None)
    behaviour = {field: given.pop(field) for field in Behaviour.__struct_fields__ if field in given}
    budget = None if caps == (None, None) else Budget(*caps)
    return ModelSpec(behaviour=Behaviour(**behaviour), budget=budget, **given)


def _system_prompt(given: str) -> str:
    # A mistyped file name must not become the prompt.
    names_a_file = re.fullmatch(r"\S*[/\\]\S*|\S+\.\w{1,8}", given)
    if names_a_file or os.path.isfile(given):
        path = Path(given.removeprefix("@"))
        given = read_text(path, max_bytes=MAX_PROMPT_BYTES, error=InvalidArgument)
    if not given.strip():
        raise InvalidArgument("--system-prompt is empty. Leave it out to use only the rules.")
    return str(to_bounded_json(given.strip()))


def _options(settings: list[str]) -> Json:
    options: Json = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in to_bounded_json(setting).partition("="))
        if _SECRET_FIELD.search(setting):
            raise InvalidArgument("--model-option is recorded, so it must not hold a key.")
        *tables, name = key.split(".")
        if not (equals and name and all(tables)):
            raise InvalidArgument(
                f'--model-option "{shorten(setting)}": expected KEY=VALUE, such as seed=7.'
            )
        if key.partition(".")[0] in _OWN_FIELDS:
            raise InvalidArgument(f'--model-option cannot set "{key}", which roughtape sets.')
        table = options
        for step in tables:
            if not isinstance(table.get(step), dict):
                table[step] = {}
            table = table[step]
        try:
            table[name] = decode(text)
        except (ValueError, RecursionError):
            table[name] = text
    return options
