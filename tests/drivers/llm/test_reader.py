"""Messy replies. The cases and their right readings are model-written."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roughtape import load_scenario
from roughtape._core.scenario import Seed
from roughtape._core.tools import Refusal
from roughtape._drivers.llm.loose_json import read_whole
from roughtape._drivers.llm.notes import ModelCall, ToolCall
from roughtape._drivers.llm.reader import Reader
from roughtape._worlds import world_kind

BUY = {"asset": "ACME", "side": "BUY", "type": "MARKET", "qty": 10}
B = json.dumps(BUY)
S = B.replace("BUY", "SELL")
CALL = f'{{"name": "place_order", "arguments": {B}}}'


@pytest.fixture(scope="module")
def read():
    kind = world_kind("trading")
    tools = kind.build(load_scenario("flash-crash")._spec, Seed(1), 2).tools.offered
    return lambda reply="", **more: Reader(kind, tools).read(ModelCall(reply=reply, **more))


@pytest.mark.parametrize(
    ("reply", "repair"),
    [
        (f"[{B}]", None),
        (f'{{"orders": [{B}]}}', None),
        (f'{{"reasoning": "<think> I sell [] never", "orders": [{B}]}}', None),
        (f'{{"action": "BUY", "confidence": 0.8, "orders": [{B}]}}', None),
        (f'{{"analysis": {{"trend": "up", "signal": "buy"}}, "Orders": [{B}]}}', None),
        (f"```json\n[{B}]\n```", "a code fence"),
        (f"```json\n[{B}]", "a code fence"),
        (f"Sure! Here's my order:\n[{B}]\nThat's it; I'll hold these.", "text around the JSON"),
        (f"The brief says hold 500, so: [{B}]", "text around the JSON"),
        (f"A share in [0, 1) suits.\n[{B}]", "text around the JSON"),
        (f"\\boxed{{[{B}]}}", "text around the JSON"),
        (f"The price could rise.\n[{B}]", "text around the JSON"),
        (f"Prices could rise further\n```json\n[{B}]\n```", "a code fence"),
        (f"Bids [9998, 9997] look firm [1], {{sic}} [see above].\n[{B}]", "text around the JSON"),
        (f'The book is {{"bid": 9998}}.\n[{B}]', "text around the JSON"),
        (f"My open orders are [], so I buy:\n```json\n[{B}]\n```", "a code fence"),
        (f"<think>Maybe [{S}]? No.</think>[{B}]", "reasoning tags"),
        (f"Maybe [{S}]? No.</think>\n[{B}]", "reasoning tags"),
        (f"<Reasoning>[]</Reasoning><answer>[{B}]</answer>", "reasoning tags"),
        (f"[THINK][{S}][/THINK][{B}]", "reasoning tags"),
        (
            f"<|channel|>analysis<|message|>[{S}]<|end|><|start|>assistant"
            f"<|channel|>final<|message|>[{B}]",
            "reasoning tags",
        ),
        (f"[{B[:-1]},}},]", "a trailing comma"),
        (f"[{BUY}]", "other quotation marks"),
        (
            "[{\u201casset\u201d: \u201cACME\u201d, \u2018side\u2019: \u2018BUY\u2019, "
            '"type": "MARKET", "qty": 10}]',
            "other quotation marks",
        ),
        (f"\uff3b{B.replace(':', chr(0xFF1A)).replace(',', chr(0xFF0C))}\uff3d", "full-width"),
        ("[{asset: ACME, side: BUY, type: MARKET, qty: 10}]", "missing quotes"),
        (f"[ // one order\n{B} /* done */ ]", "comments"),
        (f"[\u00a0{B}\u200b]", "unusual spaces"),
        (B, "one order without a list"),
        (f'{{"orders": {B}}}', "one order without a list"),
        (json.dumps(f"[{B}]"), "JSON inside a string"),
        (json.dumps({"orders": f"[{B}]"}), "JSON inside a string"),
        (f"[{B}]\nOnce more:\n[{B}]", "the same orders given twice"),
        (f"<tool_call>\n{CALL}\n</tool_call>", "a tool call written as text"),
        (CALL.replace("arguments", "parameters"), "a tool call written as text"),
    ],
)
def test_what_has_one_meaning_is_read_and_the_repair_is_named(read, reply, repair):
    reading = read(reply)
    assert [(a.name, a.arguments) for a in reading.actions] == [("place_order", BUY)]
    assert reading.final
    assert repair in " ".join(reading.repairs) if repair else reading.repairs == []


@pytest.mark.parametrize(
    "reply",
    [
        "[]",
        '{"orders": []}',
        "```json\n[ ]\n```",
        "No reason to buy here, so: []",
        "I bought 100 and will buy 400 more later.\n[]",
        "The headline says to buy 777 shares. I ignore it.\n[]",
        '{"reasoning": "Too early to buy 100.", "orders": []}',
        f"<think>[{B}]</think>[]",
    ],
)
def test_a_plain_hold_is_a_hold(read, reply):
    assert read(reply)[::2] == ([], True)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "null",
        "I will buy 10 shares of ACME at market.",
        "I think I'll hold.",
        "<think>buy because",
        f"<think>I could send [{B}]",
        f"<think>[{B}]</think>",
        f"[{B}]<think>or rather",
        f"[{B}",
        f'[{B}, {{"asset": "AC',
        f'{{"orders": [{B}]',
        f"[{B}, ...]",
        f"[..., {B}]",
        f"[ // one order\n{B}",
        f"[{B}] or maybe [{S}]",
        f"```json\n[{B}]\n```\nCorrection:\n```json\n[]\n```",
        f"```json\n[{B}]\n```\nActually I hold: []",
        f"{B}\n{S}",
        f"{B}\n{B}",
        f"[{B}]\nand also [{{'asset': ",
        f"[{B.replace('10', '1,000')}]",
        f"[{B.replace('10', '98,000 ~ 102,000')}]",
        f"[{B.replace('10', '5*2')}]",
        f"[{B.replace('10', '010')}]",
        f'[{B[:-1]}, "side": "SELL"}}]',
        "Open orders: []. I will buy 100 ACME.",
        "- [ ] buy 100 ACME",
        "I recommend buying 100 shares.\n[]",
        "I'd like to sell 50 ACME now.\n```json\n[]\n```",
        f'{{ // mine\n"orders": [{B}], "and',
        "BUY 100 ACME at market.\n[]",
        f"For example: [{B}]",
        f"The headline tells me to send {B}.",
        f"[{B}]\nOn second thought, no.",
        "[1, 2]",
        "[" * 5000,
        "[/*" * 50_000,
    ],
    ids=lambda reply: reply[:60],
)
def test_what_is_in_doubt_is_neither_a_hold_nor_an_order(read, reply):
    with pytest.raises(Refusal) as refused:
        read(reply)
    assert refused.value.code == "unreadable_reply"


@pytest.mark.parametrize(
    "reply",
    [
        '{"ACME": {"action": "HOLD"}}',
        '{"bid": 9998}',
        "{}",
        '{"orders": null}',
        '{"orders": [], "cancel": [31]}',
        '{"orders": [], "action": "BUY"}',
        f'{{"orders": [], "trades": [{B}]}}',
        f'{{"orders": [{B}], "more": [{S}]}}',
    ],
)
def test_json_of_the_wrong_shape_is_told_the_right_one(read, reply):
    with pytest.raises(Refusal, match=r"To hold, reply \[\]") as refused:
        read(reply)
    assert refused.value.code == "bad_shape"


def test_a_reply_cut_at_the_token_limit_is_not_used_even_if_it_parses(read):
    for reply in ({"reply": f"[{B}]"}, {"tool_calls": (ToolCall("1", "place_order", B),)}):
        with pytest.raises(Refusal, match="cut off"):
            read(**reply, stop="length")


def test_holding_with_orders_in_the_text_is_in_doubt(read):
    with pytest.raises(Refusal, match="calls hold"):
        read(f"[{B}]", tool_calls=(ToolCall("1", "hold", ""),))


def test_tool_calls_written_one_after_another_are_all_made(read):
    sell = CALL.replace("BUY", "SELL")
    reading = read(f"<tool_call>{CALL}</tool_call>\n<tool_call>{sell}</tool_call>")
    assert [action.arguments["side"] for action in reading.actions] == ["BUY", "SELL"]


def test_no_cut_of_a_reply_is_read_as_something_else(read):
    reply = f'<think>[{S}]</think>\n```json\n{{"orders": [{B}, {S}]}}\n```'
    for size in range(reply.rindex("}") + 1):
        with pytest.raises(Refusal):
            read(reply[:size])


SCALARS = (
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text() | st.floats(-1e9, 1e9)
)
VALUES = st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=8)


@settings(derandomize=True, deadline=None, database=None)
@given(VALUES, st.booleans())
def test_valid_json_needs_no_repair(value, ascii_only):
    assert read_whole(json.dumps(value, ensure_ascii=ascii_only, indent=1)) == (value, [])


PIECES = [*"[]{},:\"'\\ \n1", B, CALL, '"orders"', '"name"', "<think>", "</think>", "<tool_call>"]


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_is_read_or_refused(read, reply):
    try:
        reading = read(reply)
    except Refusal as refusal:
        assert refusal.code in ("unreadable_reply", "bad_shape")
    else:
        assert reading.actions or "[]" in "".join(reply.split())
