"""Anthropic's Messages API."""

from contextlib import AbstractContextManager
from typing import Any

import msgspec

from roughtape._core.jsonio import Json
from roughtape._drivers.llm.notes import ModelCall, Stop, ToolCall
from roughtape._drivers.llm.prompt import Request, Round, arguments_of
from roughtape._drivers.llm.provider import Provider, count_in, json_text

# The API has no default of its own.
DEFAULT_MAX_REPLY_TOKENS = 8192

_OWN_URL = "https://api.anthropic.com"
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_STOPS: dict[str | None, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "schema_enforcement_failed": "malformed",
}


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class _Message(msgspec.Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: Any = None


class Anthropic(Provider):
    package = "anthropic"
    client_class = "Anthropic"
    optional = ("cache_control",)

    def base_url(self, given: str) -> str:
        # The SDK adds /v1 itself, unlike OpenAI's.
        return given.removesuffix("/messages").removesuffix("/v1") or _OWN_URL

    def body(self, request: Request) -> Json:
        messages = request.text_messages()
        for round in request.rounds:
            messages += _round_messages(round)
        # The mark caches all before it: the tools, and then the system prompt.
        cached = [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]
        body = {
            "model": self.model,
            "system": cached if self.takes("cache_control") else request.system,
            "messages": messages,
            "max_tokens": self.behaviour.max_reply_tokens or DEFAULT_MAX_REPLY_TOKENS,
            **self.sampling(),
        }
        if request.tools:
            body["tools"] = [
                {
                    "name": t["name"],
                    "description": t["description"],
                    "input_schema": t["parameters"],
                }
                for t in request.tools
            ]
        if request.schema:
            schema = self.sdk.transform_schema(request.schema)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return body

    def post(self, body: Json) -> AbstractContextManager[Any]:
        # The SDK has no argument for sampling, which older models and other servers still take.
        response: AbstractContextManager[Any] = self.client.messages.with_streaming_response.create(
            model=body["model"],
            messages=body["messages"],
            max_tokens=body.get("max_tokens", DEFAULT_MAX_REPLY_TOKENS),
            timeout=self.client.timeout,
            extra_body=body,
        )
        return response

    def parse(self, data: Json) -> ModelCall:
        message = msgspec.convert(data, _Message)
        calls = tuple(
            ToolCall(block.id or f"call_{number}", block.name, json_text(block.input or {}))
            for number, block in enumerate(message.content)
            if block.type == "tool_use"
        )
        signed = any("thinking" in block.type for block in message.content)
        return ModelCall(
            reasoning="\n".join(block.thinking for block in message.content if block.thinking),
            reply="".join(block.text for block in message.content if block.type == "text"),
            tool_calls=calls,
            stop=_STOPS.get(message.stop_reason, "end"),
            carry=data["content"] if calls and signed else None,
            input_tokens=sum(count_in(message.usage, key) for key in _INPUT_COUNTS),
            output_tokens=count_in(message.usage, "output_tokens"),
        )


def _round_messages(round: Round) -> list[Json]:
    call = round.call
    if not call.tool_calls:
        return [
            {"role": "assistant", "content": call.reply},
            {"role": "user", "content": round.results_text},
        ]
    # The API refuses a text block that is blank.
    blocks: list[Json] = [{"type": "text", "text": call.reply}] if call.reply.strip() else []
    blocks += (
        {"type": "tool_use", "id": tool.id, "name": tool.name, "input": arguments_of(tool)}
        for tool in call.tool_calls
    )
    results = [
        {"type": "tool_result", "tool_use_id": tool.id, "content": result}
        for tool, result in zip(call.tool_calls, round.results, strict=True)
    ]
    return [
        {"role": "assistant", "content": call.carry or blocks},
        {"role": "user", "content": results},
    ]
