"""Whose trouble a server's error is: the model's, the account's or the user's."""

import re
from typing import Literal

# Servers disagree on the status of these (200, 400, 403, 422, 500), so their words decide.
_BAD_OUTPUT = re.compile(
    r"tool_use_failed|(json|schema)_(validat|enforcement)\w*_failed|output_parse_failed"
    r"|failed_generation|(malformed|unexpected|too_many)[ _](function|tool)[ _]call"
    r"|(error|failed|unable|could not|couldn't) (to |in |while )?pars\w+ (the |a )?"
    r"(tool|function|model|generated|output|input at pos)"
    r"|(tool|function)[ _]call (validation|parsing) failed"
    r"|failed to (call a function|generate json)"
    r"|\b(model|assistant) (has )?(produced|generated|returned|emitted|output) (an? )?"
    r"(invalid|malformed|unparse?able)|invalid_model_output|model_output_error"
    r"|\b(model's|model|generated) (output|response|reply|json)\b[^.]{0,40}"
    r"(not match|n't match|not conform|failed|is invalid|not valid|not be parsed)"
    r"|unexpected tokens remaining in message header",
    re.IGNORECASE,
)
_FILTERED = re.compile(
    r"content[ _-]?filter(?!_error|_results)|content[ _](management[ _])?policy"
    r"|invalid_prompt|(bio|cyber)_policy|misalignment_policy|ResponsibleAIPolicyViolation"
    r"|prohibited_content|data_?inspection_?failed|content exists risk|guardrail_intervened"
    r"|moderation_blocked|(inappropriate|unsafe|sensitive) content"
    r"|\b(input|prompt|output|response|content|request|message)s? (was |were |is |has been )?"
    r"(flagged|filtered|(blocked|rejected)\b[^.]{0,40}(safety|moderation|guardrail|recitation))",
    re.IGNORECASE,
)
# Gemini's own words for a filter, which its Chat Completions and gateways pass on.
_FILTER_REASONS = ("safety", "recitation", "blocklist", "spii", "refusal", "sensitive")
_OVERFLOW = re.compile(
    r"context[ _](length|window|size)|(prompt|input) is too long|maximum number of tokens allowed",
    re.IGNORECASE,
)
_NO_CREDIT = ("insufficient_quota", "credit balance", "billing_error")
_HINTS = {
    "context": "Lower --memory, or give the server a longer context.",
    "too long": "Lower --memory, or give the server a longer context.",
    "tool": "If the server has no tool calls, use --reply-format json.",
    "response_format": "If the server has no JSON schemas, use --reply-format text.",
    "schema": "If the server has no JSON schemas, use --reply-format text.",
}


def stop_for(complaint: object) -> Literal["malformed", "refusal"] | None:
    """How the reply ended, if an error or a finish reason is about the model's output or prompt."""
    text = str(complaint)[:20_000]
    if _BAD_OUTPUT.search(text):
        return "malformed"
    return "refusal" if _FILTERED.search(text) or text.lower() in _FILTER_REASONS else None


def is_overflow(complaint: object) -> bool:
    """Whether the prompt was too long for the model's context."""
    return bool(_OVERFLOW.search(message_in(complaint)))


def is_out_of_credit(status: int, complaint: object) -> bool:
    return status == 402 or any(sign in str(complaint) for sign in _NO_CREDIT)


def hint_for(message: str) -> str:
    """The setting that may mend a refused request, or nothing."""
    return next((hint for word, hint in _HINTS.items() if word in message.lower()), "")


def message_in(complaint: object) -> str:
    """The sentence in an error's body, however it is wrapped."""
    if isinstance(complaint, list) and complaint:
        return message_in(complaint[0])
    if isinstance(complaint, dict):
        for key in ("error", "message", "detail"):
            if complaint.get(key):
                return message_in(complaint[key])
    return str(complaint or "")


def seems_cut(counted_tokens: int, estimated_tokens: int) -> bool:
    """Whether a server's count of a prompt suggests that it dropped a part to fit its context.

    Contexts are powers of two. The estimate is rough, so a count below it is not enough: the count
    must sit on such a limit, or lie well below the estimate with a limit between the two.
    """
    limit = max(2048, 1 << (counted_tokens - 1).bit_length())
    on_the_limit = limit - counted_tokens <= 4 and estimated_tokens > limit
    return on_the_limit or estimated_tokens > max(limit, 4096, 1.4 * counted_tokens)
