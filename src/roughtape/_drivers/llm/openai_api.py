"""OpenAI's Chat Completions, as OpenAI, Ollama, llama.cpp, vLLM and gateways serve it."""

from contextlib import AbstractContextManager
from typing import Annotated, Any

import msgspec

from roughtape._core.jsonio import Json
from roughtape._drivers.llm.notes import ModelCall, ToolCall
from roughtape._drivers.llm.prompt import Request, Round, arguments_of
from roughtape._drivers.llm.provider import Provider, ProviderFault, count_in, json_text

_OWN_URL = "https://api.openai.com/v1"
# Servers that give these want them back with the tool calls that they came with.
_CARRIED = ("reasoning_content", "reasoning", "reasoning_details")
_NOT_STRICT = ("default", "maxLength", "minLength")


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
    message: Json
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: Any = None


class OpenAI(Provider):
    package = "openai"
    client_class = "OpenAI"
    _wants_new_limit = False

    @property
    def _is_own(self) -> bool:
        return not self.endpoint.url or self.endpoint.host.endswith((".openai.com", ".azure.com"))

    def base_url(self, given: str) -> str:
        return given.removesuffix("/chat/completions") or _OWN_URL

    def body(self, request: Request) -> Json:
        messages = [{"role": "system", "content": request.system}, *request.text_messages()]
        for round in request.rounds:
            messages += _round_messages(round)
        body = {"model": self.model, "messages": messages, **self.sampling()}
        if limit := self.behaviour.max_reply_tokens:
            # OpenAI's reasoning models refuse the old name, and Ollama knows only that one.
            new = self._is_own or self._wants_new_limit
            body["max_completion_tokens" if new else "max_tokens"] = limit
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if request.schema:
            # Local servers enforce any schema, and a small model does better with fewer keys.
            schema = _strict(request.schema) if self._is_own else request.schema
            named = {"name": "reply", "schema": schema, "strict": self._is_own}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body

    def post(self, body: Json) -> AbstractContextManager[Any]:
        create = self.client.chat.completions.with_streaming_response.create
        response: AbstractContextManager[Any] = create(
            model=body["model"], messages=body["messages"], extra_body=body
        )
        return response

    def adapt(self, complaint: str) -> bool:
        if self._wants_new_limit or "max_completion_tokens" not in complaint:
            return False
        self._wants_new_limit = True
        return True

    def parse(self, data: Json) -> ModelCall:
        completion = msgspec.convert(data, _Completion)
        choice = completion.choices[0]
        if choice.finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise ProviderFault(f'gave up on the reply ("{choice.finish_reason}")')
        if not choice.message:
            raise ProviderFault("sent a choice with no message")
        message = msgspec.convert(choice.message, _Message)
        calls = message.tool_calls or [_Call(f) for f in [message.function_call] if f]
        carry = {key: choice.message[key] for key in _CARRIED if choice.message.get(key)}
        thoughts = [text for text in carry.values() if isinstance(text, str)]
        if any(call.extra_content for call in calls):
            carry["extra_content"] = [call.extra_content for call in calls]
        refused = message.refusal or choice.finish_reason == "content_filter"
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
            stop="length" if choice.finish_reason == "length" else "refusal" if refused else "end",
            carry=carry if calls and carry else None,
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
    carry = dict(call.carry or {})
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


def _strict(schema: Json) -> Json:
    """OpenAI enforces a schema only if every key is required. A null argument counts as none."""
    strict = {key: value for key, value in schema.items() if key not in _NOT_STRICT}
    if "anyOf" in strict:
        strict["anyOf"] = [_strict(option) for option in strict["anyOf"]]
    if isinstance(strict.get("items"), dict):
        strict["items"] = _strict(strict["items"])
    if "enum" in strict and all(isinstance(option, str) for option in strict["enum"]):
        strict["type"] = "string"
    if "properties" in strict:
        properties = {name: _strict(value) for name, value in strict["properties"].items()}
        for name in properties.keys() - set(strict.get("required", ())):
            options = properties[name].get("anyOf", [properties[name]])
            if {"type": "null"} not in options:
                properties[name] = {"anyOf": [*options, {"type": "null"}]}
        strict |= {"properties": properties, "required": list(properties)}
        strict["additionalProperties"] = False
    return strict
