"""From a model's reply to the calls that it stands for, or to the reason why it is unreadable."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from roughtape._core.bounded_json import to_bounded_json
from roughtape._core.faults import BAD_SHAPE, UNREADABLE_REPLY
from roughtape._core.jsonio import Json
from roughtape._core.orders import shown
from roughtape._core.tools import Refusal, Tool
from roughtape._core.world import WorldKind
from roughtape._drivers.llm import blocks
from roughtape._drivers.llm.loose_json import NotJson, read_whole
from roughtape._drivers.llm.notes import ModelCall, ToolCall
from roughtape._drivers.llm.reasoning import part_reasoning

# The driver's own tool, so that a model that likes to call something can do nothing.
HOLD = "hold"

_RIGHT_SHAPE = 'Reply with one JSON list of orders, or {"orders": [...]}. To hold, reply [].'
_CALL_TAG = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")
_ARGUMENT_KEYS = ("arguments", "parameters", "input", "args")
_TRADING_WORDS = frozenset({"buy", "sell", "short", "cancel"})
_TRADING_KEY = re.compile(r"(buy|sell|cancel)(s|l?ations)?(_?(order|id|all)\w*)?", re.IGNORECASE)
_COMMON_KEYS = frozenset({"asset", "type"})


class Action(NamedTuple):
    """One tool call. One whose arguments could not be read has a `flaw` instead."""

    name: str
    arguments: Any
    flaw: str = ""


class Reading(NamedTuple):
    actions: list[Action]
    repairs: list[str]
    # These are the orders or the answer, so the turn ends with them.
    final: bool


class Reader:
    def __init__(self, kind: WorldKind, tools: Mapping[str, Tool]) -> None:
        self._kind = kind
        self._tools = tools
        self._order_keys = _COMMON_KEYS.union(
            *(t.arguments.__struct_encode_fields__ for t in tools.values() if not t.read_only)
        )

    def read(self, call: ModelCall) -> Reading:
        """Raises Refusal, whose message the model reads in its next turn."""
        if call.stop == "length":
            raise _unreadable("The reply was cut off at the token limit, so none of it was used.")
        if call.stop == "refusal":
            raise _unreadable("The model or its provider declined to reply.")
        if call.stop == "malformed":
            why = f" ({call.complaint})" if call.complaint else ""
            raise _unreadable(
                f"The server found a bad tool call or a broken schema in the reply{why}, so none "
                "of it was used."
            )
        parted = part_reasoning(call.reply)
        if call.tool_calls:
            return self._tool_calls(call.tool_calls, parted.said)
        if parted.unfinished:
            raise _unreadable("The reply stops inside its reasoning, so none of it was used.")
        if not parted.said:
            what = "holds only reasoning" if parted.reasoning or call.reasoning else "is empty"
            raise self._no_orders(f"The reply {what}.")
        try:
            read = self._orders if self._kind.style == "decide" else self._answer
            reading = read(parted.said)
        except NotJson as cause:
            raise self._no_orders(f"The reply's JSON cannot be read: {cause}.") from None
        tags = ["reasoning tags"] if parted.said != call.reply.strip() else []
        return reading._replace(repairs=list(dict.fromkeys(tags + reading.repairs)))

    def _tool_calls(self, calls: tuple[ToolCall, ...], said: str) -> Reading:
        repairs: list[str] = []
        actions = [_action(call.name, call.arguments, repairs) for call in calls]
        reading = self._reading(actions, repairs)
        if reading.final and not reading.actions:
            with suppress(NotJson):
                if any(self._speaks_of_orders(block.value) for block in blocks.find_blocks(said)):
                    raise _unreadable("The reply calls hold, but its text has orders.")
        return reading

    def _reading(self, actions: list[Action], repairs: list[str]) -> Reading:
        repairs = list(dict.fromkeys(repairs))
        if self._kind.style == "answer":
            return Reading(actions, repairs, False)
        tools = [self._tools.get(action.name) for action in actions]
        acts = any(tool and not tool.read_only for tool in tools)
        real = [action for action in actions if action.name != HOLD or HOLD in self._tools]
        return Reading(real, repairs, acts or len(real) < len(actions) or not actions)

    def _orders(self, text: str) -> Reading:
        repairs: list[str] = []
        text = _unquoted(text, repairs)
        found = blocks.find_blocks(text)
        meant = [b for b in found if self._may_be_reply(b.value)]
        if not found:
            raise self._no_orders("The reply has no tool call and no JSON.")
        if not meant:
            raise _bad_shape(found[0].value)
        # In "my open orders are [], so:", the empty list is a quotation.
        if not blocks.is_inline(text, meant[-1]):
            meant = [b for b in meant if b.value != [] or not blocks.is_inline(text, b)]
        readings = [self._actions(block.value, repairs) for block in meant]
        between = _CALL_TAG.sub("", blocks.prose_around(text[: meant[-1].end], meant))
        if all(self._is_call(block.value) for block in meant) and (
            "<tool_call>" in text or not between.strip(";, \n")
        ):
            readings = [[action for reading in readings for action in reading]]
        if len(readings) > 1 and readings[0] and not between.strip(";, \n"):
            raise self._no_orders("The reply has JSON values side by side, and not in one list.")
        if any(reading != readings[0] for reading in readings):
            raise self._no_orders(f"The reply has {len(meant)} JSON blocks that differ.")
        actions, last = readings[0], meant[-1]
        if not actions and blocks.contradicts_hold(text, last):
            raise self._no_orders("The reply speaks of an order, but its list is empty.")
        if actions and blocks.disowns_orders(text, last):
            raise self._no_orders("The words around the reply's orders leave them in doubt.")
        prose = blocks.prose_around(text, meant)
        repairs += [repair for block in meant for repair in block.repairs]
        repairs += ["the same orders given twice"] * (len(readings) > 1)
        repairs += ["a code fence"] * bool(blocks.FENCE.search(prose))
        repairs += ["text around the JSON"] * bool(blocks.FENCE.sub("", prose).strip())
        return self._reading(actions, repairs)

    def _actions(self, value: Any, repairs: list[str]) -> list[Action]:
        actions = []
        for item in self._order_list(value, repairs):
            if self._is_call(item):
                repairs.append("a tool call written as text")
                actions.append(_written_call(item, repairs))
            else:
                actions += [Action(*call) for call in self._kind.calls_for(to_bounded_json([item]))]
        return actions

    def _order_list(self, value: Any, repairs: list[str]) -> list[Any]:
        if isinstance(value, list):
            return value
        if (key := _orders_key(value)) is not None:
            orders, others = value[key], {k: v for k, v in value.items() if k != key}
            if isinstance(orders, str):
                orders = read_whole(orders)[0]
                repairs.append("JSON inside a string")
            # Orders under another key would be lost without a word.
            lost = self._speaks_of_orders(others, words_count=not orders)
            if isinstance(orders, list | dict) and not lost:
                return self._order_list(orders, repairs)
        elif self._is_call(value):
            return [value]
        elif len(self._order_keys.intersection(value)) >= 2:
            repairs.append("one order without a list")
            return [value]
        raise _bad_shape(value)

    def _answer(self, text: str) -> Reading:
        """The text is the answer, unless it is JSON that calls tools or wraps the answer."""
        tagged = bool(_CALL_TAG.search(text))
        bare = blocks.FENCE.sub("", _CALL_TAG.sub("", text)).strip()
        found = blocks.find_blocks(text) if tagged or bare.startswith(("{", "[{")) else []
        repairs = [repair for block in found for repair in block.repairs]
        items = [i for b in found for i in (b.value if isinstance(b.value, list) else [b.value])]
        if items and all(map(self._is_call, items)):
            repairs.append("a tool call written as text")
            return self._reading([_written_call(item, repairs) for item in items], repairs)
        if tagged:
            raise _unreadable("The reply has a tool call that cannot be read.")
        actions = self._kind.calls_for(text)
        if len(found) == 1 and isinstance(wrapped := found[0].value, dict):
            calls = wrapped.get("calls")
            if calls and isinstance(calls, list) and all(map(self._is_call, calls)):
                return self._reading([_written_call(call, repairs) for call in calls], repairs)
            if calls:
                raise _unreadable("The reply has a tool call that cannot be read.")
            # Words beside the JSON are a part of the answer, and must be graded with it.
            if not blocks.FENCE.sub("", blocks.prose_around(text, found)).strip():
                actions = self._kind.calls_for(to_bounded_json(wrapped))
        return Reading([Action(*call) for call in actions], repairs, True)

    def _is_call(self, value: Any) -> bool:
        if not (isinstance(value, dict) and isinstance(name := value.get("name"), str)):
            return False
        known = name in self._tools or name == HOLD
        return "arguments" in value or (known and value.keys() <= {"name", *_ARGUMENT_KEYS})

    def _may_be_reply(self, value: Any) -> bool:
        """Other JSON, such as a quoted quote or a table of figures, is part of the prose."""
        if value == [] or self._is_call(value) or _orders_key(value) is not None:
            return True
        return self._speaks_of_orders(value)

    def _speaks_of_orders(self, value: Any, *, words_count: bool = True) -> bool:
        """Whether `value` has an order's fields, a key such as "cancel", or a word such as BUY."""
        if isinstance(value, str):
            return words_count and value.strip().casefold() in _TRADING_WORDS
        if isinstance(value, dict):
            for key, item in value.items():
                is_field = key in self._order_keys and key not in _COMMON_KEYS
                if (is_field or _TRADING_KEY.fullmatch(key)) and _is_filled(item):
                    return True
            value = list(value.values())
        items = value if isinstance(value, list) else ()
        return any(self._speaks_of_orders(item, words_count=words_count) for item in items)

    def _no_orders(self, what: str) -> Refusal:
        advice = f" Nothing was sent. {_RIGHT_SHAPE}" if self._kind.style == "decide" else ""
        return _unreadable(what + advice)


def _action(name: str, arguments: Any, repairs: list[str]) -> Action:
    try:
        if isinstance(arguments, str):
            arguments, slips = read_whole(_unquoted(arguments.strip() or "{}", repairs))
            repairs += slips
    except NotJson as cause:
        return Action(name, None, f"The arguments of {shown(name)} cannot be read: {cause}.")
    return Action(name, arguments)


def _written_call(call: Json, repairs: list[str]) -> Action:
    arguments: Any = next((call[key] for key in _ARGUMENT_KEYS if key in call), {})
    return _action(call["name"], arguments, repairs)


def _unquoted(text: str, repairs: list[str]) -> str:
    """JSON that was encoded twice."""
    if text.startswith(('"[', '"{')):
        with suppress(NotJson):
            text = read_whole(text)[0]
            repairs.append("JSON inside a string")
    return text


def _orders_key(value: Any) -> str | None:
    keys = value if isinstance(value, dict) else ()
    return next((key for key in keys if key.strip().casefold() == "orders"), None)


def _is_filled(value: Any) -> bool:
    """Whether this could be a quantity, an id or a list of them, and is not a remark."""
    return bool(value) and not (isinstance(value, str) and " " in value)


def _bad_shape(value: Any) -> Refusal:
    return Refusal(
        BAD_SHAPE, f"This is not a list of orders: {shown(to_bounded_json(value))}. {_RIGHT_SHAPE}"
    )


def _unreadable(message: str) -> Refusal:
    return Refusal(UNREADABLE_REPLY, message)
