"""Having a model judge a finished run's answers, and adding its replies to the recording."""

from contextlib import closing
from pathlib import Path

import msgspec

from roughtape._core.errors import AgentError, InvalidArgument, RunInterrupted
from roughtape._core.jsonio import Json, encode
from roughtape._core.recording import Call, Note, Recording, fingerprint, link, seal, unseal
from roughtape._drivers.llm.driver import provider_for
from roughtape._drivers.llm.prompt import Request
from roughtape._drivers.llm.reasoning import part_reasoning
from roughtape._drivers.spec import AgentSpec
from roughtape._worlds.assistant.checks import judge as checks
from roughtape._worlds.assistant.checks.assess import read_exchanges

# For one answer in one command. A reply that cannot be read gets a reminder.
MAX_ATTEMPTS = 2


def require_answers(world: str) -> None:
    if world != "assistant":
        raise InvalidArgument(
            f"--judge reads an assistant's answers, and the {world} world has none. Drop it."
        )


def judged(recording: Recording, judge: AgentSpec, path: Path | None) -> Recording:
    """The recording with a verdict on each answer. Each reply is in `path` as soon as it comes."""
    require_answers(recording.header.world)
    if not recording.finished:
        return recording
    count_spending(recording, judge, path)
    if checks.judge_of(recording) != judge.ref:
        recording = _noted(recording, 0, checks.JUDGE, {"ref": judge.ref}, path)
    exchanges = read_exchanges(recording)
    done = checks.judgements(recording, exchanges)
    schema = checks.SCHEMA if judge.model.behaviour.reply_format == "json" else None
    for turn, exchange in enumerate(exchanges):
        if turn in done or exchange.reply is None:
            continue
        request = Request(checks.INSTRUCTIONS, (), checks.brief(exchange), (), [], schema)
        for _ in range(MAX_ATTEMPTS):
            call = _ask(judge, request)
            recording = _noted(recording, turn, checks.JUDGE_CALL, msgspec.to_builtins(call), path)
            if checks.objections_in(call.reply) is not None:
                break
            earlier = (request.observation, call.reply or "(no reply)")
            request = request._replace(memory=(earlier,), observation=checks.REMINDER)
    return recording


def count_spending(recording: Recording, judge: AgentSpec, path: Path | None) -> None:
    """Enter in the budget what judges have already used on this run."""
    if budget := judge.model.budget:
        for number, (_, call) in enumerate(checks.judge_calls(recording)):
            spend = judge.model.spend(call.input_tokens, call.output_tokens)
            budget.enter(f"{path}:judge:{number}", spend)


def _ask(judge: AgentSpec, request: Request) -> checks.JudgeCall:
    try:
        with closing(provider_for(judge)) as provider:
            call = provider.ask(request)
    except (AgentError, RunInterrupted) as cause:
        # The agent has done its part, so even a refusal only pauses the run.
        raise RunInterrupted(f"The judge was stopped. {cause}") from None
    return checks.JudgeCall(
        judge=judge.ref,
        reply=part_reasoning(call.reply).said,
        input_tokens=call.input_tokens,
        output_tokens=call.output_tokens,
        cost_usd=call.cost_usd,
    )


def _noted(recording: Recording, turn: int, kind: str, data: Json, path: Path | None) -> Recording:
    """With a note at the end of a turn. All other lines stay, and so does the world digest."""
    openings = [
        (index, entry)
        for index, entry in enumerate(recording.entries, start=1)
        if isinstance(entry, Call) and entry.opens_turn
    ]
    note = Note(turn=turn, sim_time=openings[turn][1].sim_time, kind=kind, data=data)
    bodies = list(map(unseal, recording._lines))
    bodies.insert(openings[turn + 1][0], encode(note))
    lines, chain = [], b""
    for body in bodies:
        chain = link(chain, fingerprint(body))
        lines.append(seal(body, chain))
    noted = Recording(lines, recording._source)
    if path is not None:
        _replace(path.resolve(), noted)
    return noted


def _replace(path: Path, recording: Recording) -> None:
    if not path.is_file():
        raise InvalidArgument(f"{path}: the judge's replies go into the recording, so name a file.")
    draft = path.with_name(f".{path.name}.draft")
    try:
        recording.save(draft)
        draft.replace(path)
    except OSError as cause:
        raise RunInterrupted(f"{path}: cannot be written: {cause.strerror}.") from None
