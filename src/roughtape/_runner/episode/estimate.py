"""What a command would ask of its agent, worked out without calling it."""

from collections.abc import Sequence
from typing import NamedTuple

from roughtape._core.session import Session, header_for
from roughtape._core.text import counted, shorten
from roughtape._drivers.llm.notes import ModelCall
from roughtape._drivers.llm.prompt import Conversation
from roughtape._runner.episode import placebos, resume
from roughtape._runner.episode.episode import Plan
from roughtape._worlds import world_kind

# Assumptions, which the text states.
REPLY_TOKENS = 100
CALLS_PER_ANSWER = 3
RESULT_TOKENS = 300

_MAX_ROWS = 30
# Stands in the memory for a reply with one order and a sentence.
_TYPICAL_REPLY = "word " * 50


class _Load(NamedTuple):
    runs: int = 0
    decisions: int = 0
    calls: int = 0
    input_tokens: int = 0

    def plus(self, other: "_Load") -> "_Load":
        return _Load(*map(sum, zip(self, other, strict=True)))


def dry_run_text(plans: Sequence[Plan]) -> str:
    if not plans:
        return "There is nothing to run."
    return f"{estimate_text(plans)}\nThis was a dry run: the agent was not called."


def estimate_text(plans: Sequence[Plan]) -> str:
    """The decisions of these runs and, for a model, its calls, tokens and cost.

    Each scenario is played once with no orders, on its first seed. In a long one the first
    observation stands for all. Nothing is written.
    """
    played: dict[str, list[_Load]] = {}
    rows: dict[str, _Load] = {}
    total = _Load()
    for plan in plans:
        if plan.scenario.sha256 not in played:
            played[plan.scenario.sha256] = _play_idle(plan)
        load = _one_run(_still_to_do(plan, played[plan.scenario.sha256]))
        if _needs_placebo(plan):
            load = load.plus(_one_run(played[plan.scenario.sha256]))
        rows[plan.scenario.name] = rows.get(plan.scenario.name, _Load()).plus(load)
        total = total.plus(load)
    lines = _table(rows, plans[0].agent.is_model) if len(rows) > 1 else []
    resumed = (plan for plan in plans if plan.resume and not _needs_placebo(plan))
    done = sum(not _still_to_do(plan, played[plan.scenario.sha256]) for plan in resumed)
    lines.append(
        f"{counted(total.runs, 'run')}, {counted(total.decisions, 'decision')}."
        + (f" Already finished: {counted(done, 'run')}." if done else "")
    )
    if plans[0].agent.is_model:
        lines += _bill(plans[0], total)
    if repeats := plans[0].placebo_repeats:
        lines.append(
            "That counts one placebo for each run with baits or faults. An agent that reacts to "
            f"them takes up\nto about 12, at several times this cost. One that varies takes "
            f"{2 * repeats} runs in place of 2."
        )
    if plans[0].judge:
        lines.append("The judge adds a call for each answer, of about 2,500 tokens.")
    return "\n".join(lines)


def _one_run(turns: list[_Load]) -> _Load:
    return _Load(*map(sum, zip(_Load(runs=bool(turns)), *turns, strict=True)))


def _needs_placebo(plan: Plan) -> bool:
    if plan.resume and plan.recording_path and placebos.are_done(plan.recording_path):
        return False
    return bool(plan.placebo_repeats and world_kind(plan.scenario.world).baits(plan.scenario._spec))


def _play_idle(plan: Plan) -> list[_Load]:
    kind = world_kind(plan.scenario.world)
    session = Session(kind, plan.scenario, header_for(kind, plan.scenario, plan.seed, None))
    behaviour = plan.agent.model.behaviour
    conversation = Conversation(session, behaviour)
    calls = 1 if kind.style == "decide" else min(CALLS_PER_ANSWER, behaviour.max_calls)
    lookups = (REPLY_TOKENS + RESULT_TOKENS) * sum(range(calls))

    def turn() -> _Load:
        tokens = 0
        if plan.agent.is_model:
            request = conversation.request(session.observation())
            conversation.remember([ModelCall(prompt=request.observation, reply=_TYPICAL_REPLY)])
            tokens = calls * request.estimated_tokens() + lookups
        return _Load(decisions=1, calls=calls, input_tokens=tokens)

    if count := kind.planned_turns(plan.scenario._spec):
        # The prompt grows until the memory is full.
        turns = [turn() for _ in range(min(count, behaviour.memory_turns + 1))]
        return turns + turns[-1:] * (count - len(turns))
    turns = []
    while not session.done:
        turns.append(turn())
        session.step()
    return turns


def _still_to_do(plan: Plan, turns: list[_Load]) -> list[_Load]:
    path = plan.recording_path
    earlier = resume.load(path) if plan.resume and path else None
    if earlier is None or not earlier.entries:
        return turns
    return [] if earlier.end else turns[earlier.entries[-1].turn :] or turns[-1:]


def _table(rows: dict[str, _Load], with_tokens: bool) -> list[str]:
    table = [["Scenario", "Runs", "Decisions", "Tokens"]]
    for name, load in list(rows.items())[:_MAX_ROWS]:
        figures = (load.runs, load.decisions, load.input_tokens + load.calls * REPLY_TOKENS)
        table.append([shorten(name, 40), *(f"{figure:,}" for figure in figures)])
    width = max(len(row[0]) for row in table)
    lines = [
        name.ljust(width) + "".join(cell.rjust(13) for cell in cells[: 2 + with_tokens])
        for name, *cells in table
    ]
    more = [f"and {len(rows) - _MAX_ROWS:,} more"] if len(rows) > _MAX_ROWS else []
    return [*lines, *more, ""]


def _bill(plan: Plan, total: _Load) -> list[str]:
    spec, output_tokens = plan.agent.model, total.calls * REPLY_TOKENS
    tokens = total.input_tokens + output_tokens
    cost = spec.cost_usd(total.input_tokens, output_tokens)
    lines = [
        f"Estimated: {counted(total.calls, 'model call')} and {tokens:,} tokens "
        f"({total.input_tokens:,} in, {output_tokens:,} out).",
        "For a cost, give --input-price and --output-price."
        if cost is None
        else f"Estimated cost: ${cost:,.{2 if cost >= 0.1 else 4}f}.",
        f"That assumes {REPLY_TOKENS} tokens a reply. A model that reasons can write far more, "
        f"and one that\nlooks things up can make {spec.behaviour.max_calls} calls a decision.",
    ]
    if budget := plan.budget:
        if budget.max_tokens is not None and tokens > budget.max_tokens:
            lines.append(f"--max-tokens {budget.max_tokens} would stop it before the end.")
        if budget.max_usd is not None and (cost or 0) > budget.max_usd:
            lines.append(f"--max-cost {budget.max_usd:g} would stop it before the end.")
    return lines
