"""OpenAI's Chat Completions, as OpenAI, Ollama, llama.cpp, vLLM and gateways serve it."""

import re
from contextlib import AbstractContextManager
from typing import Any

import msgspec

from roughtape._core.jsonio import Json
from roughtape._drivers.llm.complaints import message_in, stop_for
from roughtape._drivers.llm.notes import ModelCall, ToolCall
from roughtape._drivers.llm.openai_api import OpenAIProvider
from roughtape._drivers.llm.prompt import Request, Round, arguments_of
from roughtape._drivers.llm.provider import ProviderFault, count_in, json_text

# Servers that give these want them back with the tool calls that they came with.
_CARRIED = ("reasoning_content", "reasoning", "reasoning_details")


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = None


class _Call(msgspec.Struct):
    function: _Function
    id: str | int | None = None
    extra_content: Any = None


class _Message(msgspec.Struct):
    content: str | list[Json] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    function_call: _Function | None = None


class _Choice(msgspec.Struct):
    message: Json | None = None
    finish_reason: str | None = None
    # A gateway's, from the server behind it.
    native_finish_reason: str | None = None
    error: Any = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    prompt_feedback: Json | None = msgspec.field(default=None, name="promptFeedback")
    usage: Any = None


class ChatCompletions(OpenAIProvider):
    optional = (*OpenAIProvider.optional, "reasoning_content")
    _wants_new_limit = False
    # DeepSeek wants this field on every assistant message, even when it is empty.
    _wants_reasoning = False

    def body(self, request: Request) -> Json:
        messages = [self.system_message(request, "text"), *request.text_messages()]
        for round in request.rounds:
            messages += _round_messages(round)
        for message in messages:
            if self._wants_reasoning and message["role"] == "assistant":
                message.setdefault("reasoning_content", "")
            if not self.takes("reasoning_content"):
                message.pop("reasoning_content", None)
        body = {"model": self.model, "messages": messages, **self.sampling()}
        if self.endpoint.is_own and self.takes("prompt_cache_key"):
            body["prompt_cache_key"] = request.cache_key
        if limit := self.behaviour.max_reply_tokens:
            # OpenAI's reasoning models refuse the old name, and Ollama knows only that one.
            new = self.is_hosted or self._wants_new_limit
            body["max_completion_tokens" if new else "max_tokens"] = limit
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if request.schema:
            named = self.named(request.schema)
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body

    def post(self, body: Json) -> AbstractContextManager[Any]:
        create = self.client.chat.completions.with_streaming_response.create
        response: AbstractContextManager[Any] = create(
            model=body["model"], messages=body["messages"], extra_body=body
        )
        return response

    def adapt(self, complaint: str) -> bool:
        if "max_completion_tokens" in complaint and not self._wants_new_limit:
            self._wants_new_limit = True
        elif "reasoning_content" in complaint and not self._wants_reasoning:
            self._wants_reasoning = True
        else:
            return super().adapt(complaint)
        return True

    def learn_from(self, call: ModelCall) -> None:
        self._wants_reasoning |= isinstance(call.carry, dict) and "reasoning_content" in call.carry

    def other_api(self, status: int, message: str) -> str:
        asks = re.search(r"/responses|responses (api|endpoint)|not a chat model", message)
        return "Use --api responses." if asks else ""

    def parse(self, data: Json) -> ModelCall:
        completion = msgspec.convert(data, _Completion)
        if blocked := (completion.prompt_feedback or {}).get("blockReason"):
            return ModelCall(stop="refusal", complaint=str(blocked))
        if not completion.choices:
            raise ValueError("no choice")
        choice = completion.choices[0]
        reasons = (choice.finish_reason, choice.native_finish_reason, choice.error)
        reason = next((reason for reason in reasons if stop_for(reason)), None)
        stop = stop_for(reason) or ("length" if choice.finish_reason == "length" else None)
        if not stop and choice.finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise ProviderFault(f'gave up on the reply ("{choice.finish_reason}")')
        if not (stop or choice.message):
            raise ProviderFault("sent a choice with no message")
        fields = choice.message or {}
        message = msgspec.convert(fields, _Message)
        calls = message.tool_calls or [_Call(f) for f in [message.function_call] if f]
        carry = {key: fields[key] for key in _CARRIED if fields.get(key)}
        thoughts = [text for text in carry.values() if isinstance(text, str)]
        if not calls:
            carry = {}
        if isinstance(fields.get("reasoning_content"), str):
            # Kept even when empty, so that a resumed run too knows that the server uses it.
            carry.setdefault("reasoning_content", "")
        if any(call.extra_content for call in calls):
            carry["extra_content"] = [call.extra_content for call in calls]
        input_tokens = count_in(completion.usage, "prompt_tokens")
        return ModelCall(
            reasoning=thoughts[0] if thoughts else _text_of(message.content, "thinking"),
            reply=_text_of(message.content, "text") or message.refusal or "",
            tool_calls=tuple(
                ToolCall(
                    str(call.id or f"call_{number}"),
                    call.function.name or "",
                    json_text(call.function.arguments or ""),
                )
                for number, call in enumerate(calls)
            ),
            stop=stop or ("refusal" if message.refusal else "end"),
            complaint=message_in(reason),
            carry=carry or None,
            input_tokens=input_tokens,
            # Some servers count reasoning only in the total.
            output_tokens=max(
                count_in(completion.usage, "completion_tokens"),
                count_in(completion.usage, "total_tokens") - input_tokens,
            ),
        )


def _round_messages(round: Round) -> list[Json]:
    call = round.call
    reply: Json = {"role": "assistant", "content": call.reply}
    if not call.tool_calls:
        return [reply, {"role": "user", "content": round.results_text}]
    # A turn that began on the Responses API and was resumed here carries that API's items.
    carry = dict(call.carry) if isinstance(call.carry, dict) else {}
    extras = dict(enumerate(carry.pop("extra_content", ())))
    reply |= carry
    reply["tool_calls"] = [
        {
            "id": tool.id,
            "type": "function",
            "function": {"name": tool.name, "arguments": json_text(arguments_of(tool))},
            **({"extra_content": extras[number]} if extras.get(number) else {}),
        }
        for number, tool in enumerate(call.tool_calls)
    ]
    answers = zip(call.tool_calls, round.results, strict=True)
    return [reply, *({"role": "tool", "tool_call_id": t.id, "content": r} for t, r in answers)]


def _text_of(content: object, kind: str) -> str:
    """The text of one kind in a message's content, which some servers give in parts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) and kind == "text" else ""
    return "".join(_text_of(part.get(kind), "text") for part in content if isinstance(part, dict))
