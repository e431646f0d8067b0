"""One request to a provider: sending it, telling faults from refusals, and trying again."""

import json
import sys
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from time import sleep
from typing import Any, NoReturn

import msgspec
import tenacity

from roughtape._core.bounded_json import MAX_TEXT_CHARS, to_bounded_json, to_bounded_json_and_cut
from roughtape._core.errors import AgentError, MissingExtra, RunInterrupted
from roughtape._core.jsonio import Json
from roughtape._core.retry import retry_after_seconds
from roughtape._core.text import counted, printable, shorten
from roughtape._drivers.budget import Spend
from roughtape._drivers.llm import complaints
from roughtape._drivers.llm.endpoint import Endpoint
from roughtape._drivers.llm.notes import ModelCall, Stop, ToolCall
from roughtape._drivers.llm.prompt import Request, estimate_tokens, written
from roughtape._drivers.spec import AgentSpec

MAX_BODY_BYTES = 16 << 20
FIRST_WAIT_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 60.0
# Asked to wait longer than this, the run stops, and can be resumed later.
MAX_RETRY_AFTER_SECONDS = 300.0

_PASSING = (408, 409, 425, 429, 499)
# Up to a quarter of each wait is drawn, which keeps parallel runs from coming back together.
_BACKOFF = tenacity.wait_exponential(
    0.75 * FIRST_WAIT_SECONDS, 0.75 * MAX_BACKOFF_SECONDS
) + tenacity.wait_random_exponential(0.25 * FIRST_WAIT_SECONDS, 0.25 * MAX_BACKOFF_SECONDS)


class ProviderFault(Exception):
    """A failure that may pass. Its text goes on from "The server ..."."""

    def __init__(self, what: str, retry_after: float | None = None) -> None:
        super().__init__(what)
        self.retry_after = retry_after


class _LongWait(tenacity.stop.stop_base):
    def __call__(self, retry_state: tenacity.RetryCallState) -> bool:
        return (_fault_in(retry_state).retry_after or 0) > MAX_RETRY_AFTER_SECONDS


class Provider(ABC):
    """An API, spoken through its official SDK, whose own retries are off.

    The body is parsed here, because the SDKs let a malformed one through as a half-built object.
    """

    # The SDK's module and extra, and its client class.
    package: str
    client_class: str
    # Words for the parts of a request that it can do without. A complaint that names one drops it.
    optional: tuple[str, ...] = ()

    def __init__(self, agent: AgentSpec) -> None:
        self.ref = agent.ref
        self.model = agent.ref.partition(":")[2].strip()
        self.behaviour = agent.model.behaviour
        self._spec = agent.model
        self._dropped: set[str] = set()
        self._warned_of_cut = False
        self._timeout_seconds = agent.timeout_seconds
        self.endpoint = endpoint = Endpoint(agent.ref, agent.model)
        try:
            self.sdk = import_module(self.package)
        except ImportError:
            raise MissingExtra.of(f"--agent {self.package}:MODEL", self.package) from None
        try:
            self.client = getattr(self.sdk, self.client_class)(
                # Local servers ignore the key, but the SDKs insist on one.
                api_key=endpoint.key or "none",
                base_url=self.base_url(endpoint.url),
                default_query=endpoint.query or None,
                timeout=min(agent.timeout_seconds, 86400),
                max_retries=0,
                # A proxy from the environment cannot reach this machine's own servers.
                http_client=self.sdk.DefaultHttpxClient(trust_env=not endpoint.is_loopback),
            )
        except Exception as cause:
            raise AgentError(f"{self.ref}: cannot be set up: {self._quoted(str(cause))}") from None

    @abstractmethod
    def base_url(self, given: str) -> str:
        """What the SDK takes, from what the user gave, which may be nothing."""

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    @abstractmethod
    def post(self, body: Json) -> AbstractContextManager[Any]:
        """Send the request, and leave the response's body unread."""

    @abstractmethod
    def parse(self, data: Json) -> ModelCall:
        """Raises msgspec.ValidationError or ProviderFault for a body of the wrong shape."""

    def adapt(self, complaint: str) -> bool:
        """Change how requests are spelled, if that answers a server's complaint."""
        named = {word for word in self.optional if word in complaint.lower()} - self._dropped
        self._dropped |= named
        return bool(named)

    def learn_from(self, call: ModelCall) -> None:  # noqa: B027
        """Note what a reply, new or recorded, shows of how the server wants its requests."""

    def takes(self, word: str) -> bool:
        """Whether the server has yet to refuse this optional part."""
        return word not in self._dropped

    def options(self) -> Json:
        """The user's further fields, under this API's names."""
        return self.behaviour.options

    def other_api(self, status: int, message: str) -> str:
        """Advice, if an error (in lower case) asks for another of the provider's APIs."""
        return ""

    def ask(self, request: Request) -> ModelCall:
        """Raises RunInterrupted if faults persist, and AgentError if the request is refused."""
        budget = self._spec.budget
        if budget is None:
            return self._ask(request)
        name = uuid.uuid4().hex
        budget.reserve(name)
        spend = Spend()
        try:
            call = self._ask(request)
            spend = self._spec.spend(call.input_tokens, call.output_tokens)
            return call
        finally:
            # If the disk is full, the reply still gets its chance to be recorded.
            with suppress(RunInterrupted):
                budget.enter(name, spend)

    def _ask(self, request: Request) -> ModelCall:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(ProviderFault),
            wait=lambda state: max(_BACKOFF(state), _fault_in(state).retry_after or 0),
            stop=tenacity.stop_after_attempt(self._spec.retries + 1) | _LongWait(),
            before_sleep=self._announce_retry,
            retry_error_callback=self._give_up,
            sleep=sleep,
        )
        call, seconds = retrying(self._attempt, request)
        self.learn_from(call)
        self._warn_if_cut(request, call)
        return self._completed(request, call, seconds, retrying.statistics["attempt_number"] - 1)

    def close(self) -> None:
        self.client.close()

    def sampling(self) -> Json:
        given = {"temperature": self.behaviour.temperature, "top_p": self.behaviour.top_p}
        return {key: value for key, value in given.items() if value is not None}

    def _attempt(self, request: Request) -> tuple[ModelCall, float]:
        body = overlaid(self.body(request), self.options())
        started = time.monotonic()
        try:
            raw = self._exchange(body, started + self._timeout_seconds)
        except self.sdk.APIStatusError as error:
            complaint = error.body if error.body is not None else error.message
            if graded := self._graded(request, complaint):
                return graded, time.monotonic() - started
            if error.status_code in (400, 422) and self.adapt(str(complaint)):
                return self._attempt(request)
            raise self._failure(error.status_code, complaint, error.response.headers) from None
        seconds = time.monotonic() - started
        try:
            data = self.endpoint.scrub(json.loads(raw.decode("utf-8-sig", errors="replace")))
            if isinstance(data, dict) and (complaint := data.get("error")):
                if graded := self._graded(request, complaint, data.get("usage")):
                    return graded, seconds
                # Gateways that have already sent status 200 put the real one in the body.
                code = complaint.get("code") if isinstance(complaint, dict) else None
                raise self._failure(code if type(code) is int else 500, complaint, {})
            return self.parse(data), seconds
        except (ValueError, RecursionError, msgspec.ValidationError):
            start = self._quoted(raw[:8000].decode(errors="replace"), 100) or "(empty)"
            raise ProviderFault(f"sent a body that is not a model's reply: {start}") from None

    def _graded(self, request: Request, complaint: object, usage: Any = None) -> ModelCall | None:
        """The failed reply that an error stands for, if it is about the output or the prompt."""
        stop: Stop | None = complaints.stop_for(complaint)
        # A turn's first prompt is as long as the settings make it. The rest is the model's doing.
        if not stop and request.rounds and complaints.is_overflow(complaint):
            stop = "length"
        if not stop:
            return None
        return ModelCall(
            stop=stop,
            complaint=complaints.message_in(complaint),
            input_tokens=count_in(usage, "input_tokens"),
            output_tokens=count_in(usage, "output_tokens"),
        )

    def _exchange(self, body: Json, deadline: float) -> bytes:
        late = ProviderFault(f"did not answer within {self._timeout_seconds:g} s (--timeout)")
        received = bytearray()
        try:
            with self.post(body) as response:
                # The SDK's own timeout is for each read, so a trickle would never meet it.
                for chunk in response.iter_bytes():
                    received += chunk
                    if len(received) > MAX_BODY_BYTES:
                        raise ProviderFault(f"sent more than {MAX_BODY_BYTES >> 20} MB")
                    if time.monotonic() > deadline:
                        raise late
        except (ProviderFault, self.sdk.APIStatusError):
            raise
        except Exception as error:
            if isinstance(error, self.sdk.APITimeoutError) or time.monotonic() > deadline:
                raise late from None
            # A body that breaks off raises the errors of whichever HTTP library the SDK uses.
            if not (isinstance(error, self.sdk.APIError) or _is_from_http(error)):
                raise
            why = self._quoted(str(error.__cause__ or error), 150)
            raise ProviderFault(f"could not be reached, or broke off: {why}") from None
        return bytes(received)

    def _failure(self, status: int, complaint: object, headers: Mapping[str, str]) -> Exception:
        message = complaints.message_in(complaint)
        said = f"HTTP {status}: {self._quoted(message) or 'no reason given'}"
        server, key_name = self.endpoint.name, self.endpoint.key_name
        if complaints.is_out_of_credit(status, complaint):
            return RunInterrupted(f"{self.ref}: the account at {server} is out of credit ({said}).")
        hint = self.other_api(status, message.lower())
        if status in _PASSING or (status >= 500 and not (status == 501 and hint)):
            return ProviderFault(f"answered {said}", retry_after_seconds(headers, time.time()))
        if status in (401, 403):
            if not self.endpoint.key:
                return AgentError(
                    f"{self.ref}: {server} wants an API key ({said}). Set {key_name}."
                )
            return AgentError(f"{self.ref}: {server} refused the API key in {key_name} ({said}).")
        hint = hint or complaints.hint_for(said)
        if status in (404, 405) and not hint:
            hint = "Check the model's name" + (
                ", and --base-url, which for most servers ends in /v1."
                if self.endpoint.url
                else "."
            )
        return AgentError(f"{self.ref}: {server} refused the request ({said}). {hint}".rstrip())

    def _trouble(self, state: tenacity.RetryCallState) -> str:
        return f"{self.ref}: {self.endpoint.name} {_fault_in(state)}."

    def _announce_retry(self, state: tenacity.RetryCallState) -> None:
        retry = f"Retry {state.attempt_number} of {self._spec.retries}"
        _tell(f"{self._trouble(state)} {retry} in {state.upcoming_sleep:.1f} s.")

    def _give_up(self, state: tenacity.RetryCallState) -> NoReturn:
        if _LongWait()(state):
            why = f"It asks for a wait of {_fault_in(state).retry_after:,.0f} s."
        else:
            tries = counted(state.attempt_number, "attempt")
            why = f"Stopped after {tries}; the agent is not to blame."
        raise RunInterrupted(f"{self._trouble(state)} {why}")

    def _warn_if_cut(self, request: Request, call: ModelCall) -> None:
        if self._warned_of_cut or self.endpoint.is_own or not call.input_tokens:
            return
        if complaints.seems_cut(call.input_tokens, sent := request.estimated_tokens()):
            self._warned_of_cut = True
            _tell(
                f"{self.ref}: warning: {self.endpoint.name} counted {call.input_tokens:,} tokens "
                f"in a prompt of about {sent:,}, so it may have cut it. Give it a longer context "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH), or lower --memory."
            )

    def _completed(
        self, request: Request, call: ModelCall, seconds: float, retries: int
    ) -> ModelCall:
        """The call with its bill, and with text that a recording can hold."""
        # Without a count, a budget would never be met.
        input_tokens = call.input_tokens or request.estimated_tokens()
        output_tokens = call.output_tokens if call.input_tokens else estimate_tokens(written(call))
        # Signed or encrypted reasoning that was cut would be refused.
        carry, cut = to_bounded_json_and_cut(call.carry)
        return ModelCall(
            prompt=to_bounded_json(request.newest),
            reasoning=to_bounded_json(call.reasoning),
            reply=to_bounded_json(call.reply),
            tool_calls=tuple(
                ToolCall(*to_bounded_json(msgspec.structs.astuple(t))) for t in call.tool_calls
            ),
            stop="length" if len(call.reply) > MAX_TEXT_CHARS else call.stop,
            complaint=self._quoted(call.complaint),
            carry=None if cut else carry,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            estimated=not call.input_tokens,
            cost_usd=self._spec.cost_usd(input_tokens, output_tokens),
            latency_ms=round(1000 * seconds),
            retries=retries,
        )

    def _quoted(self, text: str, limit: int = 300) -> str:
        return shorten(
            " ".join(to_bounded_json(self.endpoint.scrub_error(text)).split()), limit
        ).rstrip(".")


def count_in(usage: object, key: str) -> int:
    """A token count, or 0 for nonsense: a reply that was paid for is not dropped over its bill."""
    count = usage.get(key) if isinstance(usage, dict) else None
    if isinstance(count, str) and count.isdecimal() and len(count) < 12:
        return int(count)
    return int(count) if isinstance(count, int | float) and 0 < count < 1e12 else 0


def json_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def overlaid(body: Json, options: Json) -> Json:
    """The user's options laid over a body. None removes a field."""
    merged = dict(body)
    for key, value in options.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = overlaid(merged[key], value)
        else:
            merged[key] = value
    return merged


def _is_from_http(error: Exception) -> bool:
    return isinstance(error, OSError) or type(error).__module__.startswith(("httpx", "httpcore"))


def _fault_in(state: tenacity.RetryCallState) -> ProviderFault:
    fault = state.outcome.exception() if state.outcome else None
    assert isinstance(fault, ProviderFault)
    return fault


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr)
