"""`http://...`: an agent behind a URL, to which each observation is posted.

Once a request has reached the agent, what goes wrong is the agent's fault, and the request is never
sent again. One that did not reach it, or that it turned away as busy, is tried again; if that goes
on, the run stops and can be resumed.
"""

import base64
import hashlib
import ipaddress
import secrets
import socket
import time
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, unquote_plus

import httpx
import tenacity

from roughtape._core import faults
from roughtape._core.errors import AgentError, RunInterrupted
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.retry import retry_after_seconds
from roughtape._core.session import Session
from roughtape._core.tools import Refusal
from roughtape._core.version import VERSION
from roughtape._core.world import WorldKind
from roughtape._drivers.driver import Driver
from roughtape._drivers.messages import (
    UNREADABLE,
    end_turn,
    error_in,
    excerpt,
    is_call,
    make_call,
    parse,
    prompt,
)
from roughtape._drivers.process.child import MAX_LINE_BYTES
from roughtape._drivers.spec import AgentSpec

RETRY_SECONDS = (0.25, 0.5, 1.0, 2.0, 4.0)
MAX_RETRY_AFTER_SECONDS = 60
# A server that was started just before roughtape may not be listening yet.
START_SECONDS = 3.0
CONNECT_SECONDS = 10.0

_LONGEST_SECONDS = 1e6  # For --timeout inf, which sockets and locks refuse.
_BUSY = (429, 503)
_REFUSED = (401, 403, 407)
_WRONG_URL = (404, 405, 501)
_FAULTS = {408: faults.TIMEOUT, 502: faults.CRASHED, 504: faults.TIMEOUT}
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.PoolTimeout)
# Shorter values in a query are settings, such as `fast`, that ordinary text also holds.
_MIN_SECRET_CHARS = 6


def driver_for(spec: AgentSpec, kind: WorldKind) -> Driver:
    return HttpDriver(Address(spec.ref), spec.timeout_seconds)


class Address:
    """An agent's URL. Only `shown`, which has no user, password or query, may be written down."""

    def __init__(self, ref: str) -> None:
        try:
            url = httpx.URL(ref.strip())
            # With a "/" in a password, its start would be taken for the host and port.
            valid = url.host and 0 < (url.port or 80) < 65536 and "@" not in url.path
            valid = valid and not url.fragment and not (url.path == "/" and b"@" in url.query)
        except (httpx.InvalidURL, ValueError):
            valid = False
        if not valid:
            raise AgentError(
                "The agent's URL cannot be read. Write it as http://HOST:PORT/PATH, and "
                "percent-encode any / ? # or @ in a password, path or query."
            )
        self.url = url
        self.shown = str(url.copy_with(userinfo=b"", query=None))
        values = [part.split("=", 1)[-1] for part in url.query.decode().split("&")]
        found = [value for value in values if len(value) >= _MIN_SECRET_CHARS]
        if url.userinfo:
            pair = f"{url.username}:{url.password}"
            found += [url.password or url.username, base64.b64encode(pair.encode()).decode()]
        spellings = {f(text) for text in found for f in (str, quote, unquote, unquote_plus)}
        self._secrets = sorted((text.encode() for text in spellings if text), key=len, reverse=True)

    @property
    def is_loopback(self) -> bool:
        try:
            address = ipaddress.ip_address(self.url.host)
        except ValueError:
            return f".{self.url.host}".endswith(".localhost")
        return address.is_loopback or address.is_unspecified

    def scrub(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, b"***")
        return data


class _Response(NamedTuple):
    status: int
    retry_after: float | None
    body: bytes


class _NotDelivered(Exception):
    """A request that the agent never acted on, so it is safe to send again."""

    def __init__(self, trouble: str, retry_after: float | None = None) -> None:
        super().__init__(trouble)
        self.retry_after = retry_after


def _pause_seconds(state: tenacity.RetryCallState) -> float:
    trouble = state.outcome.exception() if state.outcome else None
    if isinstance(trouble, _NotDelivered) and trouble.retry_after is not None:
        return min(trouble.retry_after, MAX_RETRY_AFTER_SECONDS)
    return RETRY_SECONDS[min(state.attempt_number, len(RETRY_SECONDS)) - 1]


class HttpDriver:
    def __init__(self, address: Address, timeout_seconds: float) -> None:
        self._address = address
        self._timeout_seconds = timeout_seconds
        self._client: httpx.Client | None = None
        self._answered = False
        self._deadline = 0.0

    def identity(self) -> Json:
        identity = {"ref": self._address.shown}
        if query := self._address.url.query:
            # Enough to tell ?model=a from ?model=b on resume, and too little to give a key away.
            identity["query_hash"] = hashlib.sha256(query).hexdigest()[:4]
        return identity

    def start(self, session: Session) -> None:
        address = self._address
        try:
            self._client = httpx.Client(
                headers={
                    "Content-Type": "application/json",
                    "Accept": "application/json",
                    "Accept-Encoding": "identity",
                    # An idle connection that the server had closed would look like a crash.
                    "Connection": "close",
                    "User-Agent": f"roughtape/{VERSION}",
                    "Roughtape-Run": secrets.token_hex(8),
                },
                # A transport of our own keeps proxies out, and still honours SSL_CERT_FILE.
                transport=httpx.HTTPTransport() if address.is_loopback else None,
                follow_redirects=False,
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as cause:
            raise AgentError(
                f"{address.shown}: the proxy or certificate settings in the environment cannot be "
                f"used ({type(cause).__name__})."
            ) from None
        if address.is_loopback:
            self._await_listener()

    def take_turn(self, session: Session) -> None:
        self._deadline = time.monotonic() + self._timeout_seconds
        body = first = prompt(session)
        calls: list[Json] = []
        try:
            while is_call(message := self._ask(body)):
                result = make_call(session, message)
                if (error_in(result) or {}).get("code") == faults.FLOOD:
                    return  # The session has recorded the flood.
                arguments = message.get("arguments")
                calls.append({"call": message["call"], "arguments": arguments, "result": result})
                body = encode(decode(first) | {"calls": calls})
        except Refusal as fault:
            session.fault(fault.code, fault.message)
        else:
            end_turn(session, message)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _await_listener(self) -> None:
        url, deadline = self._address.url, time.monotonic() + START_SECONDS
        place = (url.host, url.port or (443 if url.scheme == "https" else 80))
        while time.monotonic() < deadline:
            with suppress(OSError):
                return socket.create_connection(place, CONNECT_SECONDS).close()
            time.sleep(0.1)
        raise AgentError(f"{self._address.shown}: nothing is listening. Start the agent's server.")

    def _ask(self, body: bytes) -> Any:
        """The agent's next message. Its fault is raised as a Refusal."""
        status, _, data = self._deliver(body)
        if 300 <= status < 400:
            raise self._stop(f"it redirects (HTTP {status}). Give the agent's own URL")
        if status in _REFUSED:
            raise self._stop(f"access was refused (HTTP {status}). Check the URL's credentials")
        if status in _WRONG_URL and not self._answered:
            raise self._stop(f"it takes no POST there (HTTP {status}). Check the URL's path")
        self._answered = True
        if len(data) > MAX_LINE_BYTES:
            raise Refusal(faults.FLOOD, f"The reply is over {MAX_LINE_BYTES >> 20} MB.")
        # Error pages and echoes often repeat the request.
        safe = self._address.scrub(data)
        if status >= 400:
            raise Refusal(_FAULTS.get(status, faults.EXCEPTION), f"HTTP {status}: {excerpt(safe)}")
        message = parse(data)
        if safe != data and not isinstance(message, list):
            message = parse(safe)
        if message is UNREADABLE:
            raise Refusal(faults.UNREADABLE_REPLY, f"The reply is not JSON: {excerpt(safe)}")
        return message

    def _deliver(self, body: bytes) -> _Response:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_NotDelivered),
            stop=tenacity.stop_after_attempt(len(RETRY_SECONDS) + 1),
            wait=_pause_seconds,
            reraise=True,
        )
        # Each try has all the time that the turn had left: waiting is not the agent's thinking.
        left = self._deadline - time.monotonic()
        try:
            return retrying(self._deliver_once, body, left)
        except _NotDelivered as trouble:
            raise RunInterrupted(f"{self._address.shown}: {trouble}.") from None

    def _deliver_once(self, body: bytes, seconds: float) -> _Response:
        self._deadline = time.monotonic() + seconds
        try:
            response = self._post(body, seconds)
        except _NOT_SENT as cause:
            raise _NotDelivered(f"it cannot be reached: {self._words(cause)}") from None
        except (TimeoutError, httpx.TimeoutException):
            message = f"No answer within {self._timeout_seconds:g} s."
            raise Refusal(faults.TIMEOUT, message) from None
        except httpx.HTTPError as cause:
            message = f"The connection ended before a whole reply: {self._words(cause)}."
            raise Refusal(faults.CRASHED, message) from None
        if response.status in _BUSY:
            raise _NotDelivered(f"it stays busy (HTTP {response.status})", response.retry_after)
        return response

    def _post(self, body: bytes, seconds: float) -> _Response:
        """In a thread, since httpx limits each read, and a reply that trickles would never end."""
        if seconds <= 0:
            raise TimeoutError
        outcome: Future[_Response] = Future()

        def exchange() -> None:
            assert self._client is not None
            url, data = self._address.url, bytearray()
            timeout = httpx.Timeout(seconds, connect=min(CONNECT_SECONDS, seconds / 2))
            try:
                with self._client.stream("POST", url, content=body, timeout=timeout) as response:
                    for chunk in response.iter_raw():
                        data += chunk
                        if len(data) > MAX_LINE_BYTES or outcome.cancelled():
                            break
                retry_after = retry_after_seconds(response.headers, time.time())
                result: _Response | Exception = _Response(
                    response.status_code, retry_after, bytes(data)
                )
            except Exception as cause:
                result = cause
            if not outcome.set_running_or_notify_cancel():
                return
            if isinstance(result, Exception):
                outcome.set_exception(result)
            else:
                outcome.set_result(result)

        seconds = min(seconds, _LONGEST_SECONDS)
        Thread(target=exchange, daemon=True).start()
        try:
            return outcome.result(seconds)
        finally:
            outcome.cancel()

    def _words(self, cause: Exception) -> str:
        return excerpt(self._address.scrub(str(cause).encode(errors="replace"))).rstrip(".")

    def _stop(self, trouble: str) -> Exception:
        return (RunInterrupted if self._answered else AgentError)(
            f"{self._address.shown}: {trouble}."
        )
