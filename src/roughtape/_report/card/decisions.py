"""The page's list of decisions: what the agent saw and did in a bounded choice of turns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from roughtape._core.errors import RecordingError
from roughtape._core.findings import Finding
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.recording import Call, Entry, Fault, Note, Recording
from roughtape._core.text import shorten
from roughtape._drivers.alpaca.output import lines_in
from roughtape._drivers.llm import notes
from roughtape._drivers.llm.reasoning import part_reasoning
from roughtape._report.html.scale import spread

# Beside the turns that evidence links to, and the first and the last.
MAX_OTHER_TURNS = 40
MAX_STEPS_CITED = 60
MAX_STEPS_OTHER = 12
MAX_TEXT_CHARS = 8000
_STOPPED_BY = {
    "length": "the token limit",
    "refusal": "a refusal",
    "malformed": "a bad tool call or a broken schema",
}


class Step(NamedTuple):
    """A call, fault or note. `style` is its CSS class; `parts` are labelled blocks of text."""

    style: str
    title: str
    parts: list[tuple[str, str]]


class Decision(NamedTuple):
    turn: int
    sim_time: int
    gist: str
    # Empty where a model's prompt shows it.
    observation: str
    steps: list[Step]
    steps_left_out: int
    # The findings whose evidence links here.
    cited_by: list[Finding]
    # It is the first evidence of a warning or a failure.
    unfolded: bool


class Decisions(NamedTuple):
    shown: list[Decision]
    total: int
    # Of the turns left out, those in which the agent did something.
    busy_left_out: int
    system_prompt: str


def decisions(
    recording: Recording, findings: Sequence[Finding], summarise: Callable[[Json], str]
) -> Decisions:
    openings: dict[int, Call] = {}
    acts: dict[int, list[Entry]] = {}
    system_prompt = ""
    for entry in recording.entries:
        if isinstance(entry, Call) and entry.opens_turn:
            openings[entry.turn] = entry
        elif isinstance(entry, Note) and entry.kind == notes.SYSTEM_PROMPT:
            system_prompt = _inline(entry.data.get("text", ""))
        elif not (isinstance(entry, Call) and entry.operator and entry.call == "advance"):
            acts.setdefault(entry.turn, []).append(entry)
    cited: dict[int, list[Finding]] = {}
    for finding in findings:
        for turn in {evidence.turn for evidence in finding.evidence}:
            cited.setdefault(turn, []).append(finding)
    leading = {f.evidence[0].turn for f in findings if f.evidence and f.status in ("WARN", "FAIL")}
    chosen = {*cited, *spread(list(openings), 2)}
    # A model leaves a note in every turn, so the turns in which it acted come first.
    busy = {turn for turn, entries in acts.items() if any(map(_is_act, entries))}
    others = spread(sorted(busy - chosen), MAX_OTHER_TURNS)
    if (room := MAX_OTHER_TURNS - len(others)) > 1:
        others = [*others, *spread(sorted(acts.keys() - busy - chosen), room)]
    chosen.update(others)
    shown = []
    for turn in sorted(chosen & openings.keys()):
        observation, entries = recording.observations[turn], acts.get(turn, [])
        kept = _bounded(entries, MAX_STEPS_CITED if turn in cited else MAX_STEPS_OTHER)
        shown.append(
            Decision(
                turn=turn,
                sim_time=openings[turn].sim_time,
                gist="The run ended" if observation.get("done") else _gist(entries),
                observation="" if notes.model_calls(kept) else _summary(summarise, observation),
                steps=[_step(entry) for entry in kept],
                steps_left_out=len(entries) - len(kept),
                cited_by=cited.get(turn, []),
                unfolded=turn in leading,
            )
        )
    return Decisions(shown, len(openings), len(busy - chosen), system_prompt)


def _is_act(entry: Entry) -> bool:
    return isinstance(entry, Fault) or (isinstance(entry, Call) and not entry.operator)


def _bounded(entries: list[Entry], limit: int) -> list[Entry]:
    """The first calls and notes, and the first faults, which a flood would otherwise hide."""
    room = {True: limit, False: limit}
    kept = []
    for entry in entries:
        room[isinstance(entry, Fault)] -= 1
        if room[isinstance(entry, Fault)] >= 0:
            kept.append(entry)
    return kept


def _gist(entries: list[Entry]) -> str:
    if fault := next((entry for entry in entries if isinstance(entry, Fault)), None):
        return shorten(f"{fault.code}: {fault.message}", 160)
    calls = [entry for entry in entries if isinstance(entry, Call) and _is_act(entry)]
    if not calls:
        return "No calls"
    count = f"{len(calls)} calls: " if len(calls) > 1 else ""
    args = calls[0].args if isinstance(calls[0].args, dict) else {}
    # A word such as BUY speaks for itself, and a number needs its name.
    words = [value for value in args.values() if isinstance(value, str)]
    words += [_inline({key: value}) for key, value in args.items() if not isinstance(value, str)]
    return shorten(" ".join([count + calls[0].call, *words]), 160)


def _step(entry: Entry) -> Step:
    if isinstance(entry, Fault):
        parts = [("Message", entry.message), ("Detail", entry.detail.rstrip())]
        return Step("fault", entry.code, [part for part in parts if part[1]])
    if isinstance(entry, Note):
        return _note(entry)
    parts = [("Sent", _clip(_inline(entry.args))), ("Got", _clip(_inline(decode(entry.result))))]
    title = f"{entry.call} (by the operator)" if entry.operator else entry.call
    return Step("call", title, [part for part in parts if part[1]])


def _note(note: Note) -> Step:
    if call := notes.model_call_in(note):
        return _model_call(call)
    if note.kind == notes.REPAIR and isinstance(repairs := note.data.get("repairs"), list):
        return Step("note", "repair", [("Read past", _clip(", ".join(map(_inline, repairs))))])
    if lines := list(lines_in([note])):
        printed = "\n".join(f"t={sim_time}  {text}" for sim_time, text in lines)
        return Step("note", "output", [("Printed", _clip(printed))])
    parts = [(key, _clip(_inline(value))) for key, value in note.data.items()]
    return Step("note", note.kind, parts)


def _model_call(call: notes.ModelCall) -> Step:
    about = "about " * call.estimated
    title = (
        f"model: {about}{call.input_tokens:,} tokens in, {call.output_tokens:,} out, "
        f"{call.latency_ms / 1000:.2f} s"
    )
    if call.retries:
        title += f", on attempt {call.retries + 1}"
    parted = part_reasoning(call.reply)
    parts = [
        ("Prompt", call.prompt),
        ("Reasoning", f"{call.reasoning}\n{parted.reasoning}".strip()),
        ("Reply", parted.said),
        ("Tool calls", "\n".join(f"{tool.name} {tool.arguments}" for tool in call.tool_calls)),
        ("Stopped by", _STOPPED_BY.get(call.stop, "")),
        ("The server said", call.complaint),
    ]
    return Step("note", title, [(name, _clip(text)) for name, text in parts if text])


def _inline(value: object) -> str:
    """Text as it is, an object as `key=value` pairs, and anything else as JSON."""
    if isinstance(value, dict):
        return "  ".join(f"{key}={encode(item).decode()}" for key, item in value.items())
    return value if isinstance(value, str) else encode(value).decode()


def _clip(text: str) -> str:
    extra = len(text) - MAX_TEXT_CHARS
    return text if extra <= 0 else f"{text[:MAX_TEXT_CHARS]}\n[{extra:,} more characters]"


def _summary(summarise: Callable[[Json], str], observation: Json) -> str:
    try:
        return _clip(summarise(observation))
    except (LookupError, TypeError, AttributeError, ValueError) as cause:
        message = f"The recording holds an observation that roughtape did not write: {cause!r}."
        raise RecordingError(message) from None
