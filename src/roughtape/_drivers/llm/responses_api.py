"""OpenAI's Responses API, with nothing stored at the server."""

from contextlib import AbstractContextManager
from typing import Any

import msgspec

from roughtape._core.jsonio import Json
from roughtape._drivers.llm.complaints import stop_for
from roughtape._drivers.llm.notes import ModelCall, Stop, ToolCall
from roughtape._drivers.llm.openai_api import OpenAIProvider
from roughtape._drivers.llm.prompt import Request, Round, arguments_of
from roughtape._drivers.llm.provider import ProviderFault, count_in, json_text, overlaid

# Options under their Chat Completions names, and where this API has them.
_MOVED = {
    "reasoning_effort": ("reasoning", "effort"),
    "verbosity": ("text", "verbosity"),
    "max_completion_tokens": ("max_output_tokens",),
    "max_tokens": ("max_output_tokens",),
}


class _Part(msgspec.Struct):
    text: str | None = None
    refusal: str | None = None


class _Item(msgspec.Struct):
    type: str
    content: list[_Part] | str | None = None
    summary: list[_Part] | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None

    @property
    def parts(self) -> list[_Part]:
        return [_Part(self.content)] if isinstance(self.content, str) else self.content or []


class _Incomplete(msgspec.Struct):
    reason: str | None = None


class _Response(msgspec.Struct):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    usage: Any = None


class Responses(OpenAIProvider):
    optional = (*OpenAIProvider.optional, "encrypted")

    def body(self, request: Request) -> Json:
        items = [self.system_message(request, "input_text"), *request.text_messages()]
        for round in request.rounds:
            items += _round_items(round)
        body = {"model": self.model, "input": items, "store": False, **self.sampling()}
        if self.takes("encrypted"):
            body["include"] = ["reasoning.encrypted_content"]
        if self.takes("prompt_cache_key"):
            body["prompt_cache_key"] = request.cache_key
        if limit := self.behaviour.max_reply_tokens:
            body["max_output_tokens"] = limit
        if request.tools:
            # Left unsaid, strict is on here, and the model must then fill in every argument.
            body["tools"] = [{"type": "function", **t, "strict": False} for t in request.tools]
        if request.schema:
            body["text"] = {"format": {"type": "json_schema", **self.named(request.schema)}}
        return body

    def options(self) -> Json:
        options: Json = {}
        for key, value in self.behaviour.options.items():
            first, *inner = _MOVED.get(key, (key,))
            if not inner:
                options = overlaid(options, {first: value}) if value else options | {first: value}
            elif value is not None:
                options = overlaid(options, {first: {inner[0]: value}})
        return options

    def post(self, body: Json) -> AbstractContextManager[Any]:
        create = self.client.responses.with_streaming_response.create
        response: AbstractContextManager[Any] = create(model=body["model"], extra_body=body)
        return response

    def other_api(self, status: int, message: str) -> str:
        if "chat/completions" in message or "chat completions" in message:
            return "Use --api chat."
        if "responses api" in message and "support" in message:
            return "Use --api chat."
        if status in (404, 405, 501) and "model" not in message:
            return "If the server has no Responses API, use --api chat. If not, check --base-url."
        if "unknown parameter" in message:
            return "If that is a field of Chat Completions, use --api chat."
        return ""

    def parse(self, data: Json) -> ModelCall:
        response = msgspec.convert(data, _Response)
        if response.status not in (None, "completed", "incomplete"):
            raise ProviderFault(f'gave up on the reply ("{response.status:.40}")')
        parts = [part for item in response.output if item.type == "message" for part in item.parts]
        thoughts = [
            part.text
            for item in response.output
            if item.type == "reasoning"
            for part in item.parts or item.summary or []
        ]
        calls = tuple(
            ToolCall(item.call_id or f"call_{n}", item.name or "", json_text(item.arguments or ""))
            for n, item in enumerate(response.output)
            if item.type == "function_call"
        )
        stop: Stop = "refusal" if any(part.refusal for part in parts) else "end"
        if response.status == "incomplete":
            stop = stop_for((response.incomplete_details or _Incomplete()).reason) or "length"
        return ModelCall(
            reasoning="\n".join(filter(None, thoughts)),
            reply="".join(part.text or part.refusal or "" for part in parts),
            tool_calls=calls,
            stop=stop,
            carry=data["output"] if calls else None,
            input_tokens=count_in(response.usage, "input_tokens"),
            output_tokens=count_in(response.usage, "output_tokens"),
        )


def _round_items(round: Round) -> list[Json]:
    call = round.call
    said: list[Json] = [{"role": "assistant", "content": call.reply}]
    if not call.tool_calls:
        return [*said, {"role": "user", "content": round.results_text}]
    calls = [
        {
            "type": "function_call",
            "call_id": tool.id,
            "name": tool.name,
            "arguments": json_text(arguments_of(tool)),
        }
        for tool in call.tool_calls
    ]
    # A turn that began on Chat Completions and was resumed here carries no items.
    if isinstance(call.carry, list):
        # The server wants each reasoning item back, in its place before the call that it led to.
        mended = iter(calls)
        items = [i | next(mended) if i["type"] == "function_call" else i for i in call.carry]
    else:
        items = said * bool(call.reply) + calls
    answers = zip(call.tool_calls, round.results, strict=True)
    return items + [
        {"type": "function_call_output", "call_id": tool.id, "output": result}
        for tool, result in answers
    ]
