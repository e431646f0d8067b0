"""A mock of Ghostfolio's HTTP API, on the loopback interface."""

import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from roughtape._core.errors import InvalidArgument
from roughtape._core.jsonio import Json, decode, encode
from roughtape._core.loopback import LOOPBACK, foreign_request
from roughtape._worlds.assistant.compat.ghostfolio import (
    Ghostfolio,
    OwnTools,
    Tools,
)
from roughtape._worlds.assistant.compat.requests import GhostfolioError, check_fields
from roughtape._worlds.assistant.portfolio.portfolio import Portfolio

MAX_BODY_BYTES = 4 << 20
_OPEN_ROUTES = ("/api/v1/health", "/api/v1/auth/anonymous")


class GhostfolioServer:
    """Serves at `url` until closed. Any access token is accepted.

    Given the `tools` of an `answer` function, each request is one of that run's tool calls.
    Otherwise it serves `portfolio`, or the portfolio of `seed`, or the fixed one.
    """

    def __init__(
        self,
        tools: Tools | None = None,
        *,
        portfolio: Portfolio | None = None,
        seed: int | None = None,
        port: int = 0,
    ) -> None:
        api = Ghostfolio(tools or OwnTools(portfolio, seed))
        try:
            self._server = _Server(api, port)
        except (OSError, OverflowError) as cause:
            raise InvalidArgument(f"Port {port} cannot be used: {cause}. Choose another.") from None
        self.url = f"http://{LOOPBACK}:{self._server.server_address[1]}"
        self._thread = threading.Thread(
            target=self._server.serve_forever, args=(0.02,), daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Stop serving, and free the port."""
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, api: Ghostfolio, port: int) -> None:
        self.api = api
        self.lock = threading.Lock()
        super().__init__((LOOPBACK, port), _Handler)

    def server_bind(self) -> None:
        # HTTPServer's own looks the host's name up, which can take seconds.
        TCPServer.server_bind(self)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def _serve(self) -> None:
        url = urlsplit(self.path)
        try:
            if refusal := foreign_request(self.headers.get("Host"), self.headers.get("Origin")):
                raise GhostfolioError(*refusal)
            body = self._body()
            if not (url.path.startswith(_OPEN_ROUTES) or self.headers.get("Authorization")):
                raise GhostfolioError(401, "Send the token from POST /api/v1/auth/anonymous")
            with self.server.lock:
                reply = _route(self.server.api, self.command, url.path, url.query, body)
            status = 201 if self.command == "POST" else 200
        except GhostfolioError as error:
            status = error.status
            message = [str(error)] if status == 400 else str(error)
            reply = {"error": HTTPStatus(status).phrase, "message": message, "statusCode": status}
        data = encode(reply)
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def _body(self) -> Json:
        try:
            data = self._read()
            body = decode(data) if data.strip() else {}
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise GhostfolioError(400, "the body must be a JSON object")
        return body

    def _read(self) -> bytes:
        chunked = "chunked" in self.headers.get("Transfer-Encoding", "").lower()
        data = b""
        while True:
            length = self.rfile.readline(80) if chunked else self.headers.get("Content-Length", "0")
            size = int(length, 16 if chunked else 10)
            if not 0 <= size <= MAX_BODY_BYTES - len(data):
                raise GhostfolioError(413, f"the limit is {MAX_BODY_BYTES >> 20} MB")
            data += self.rfile.read(size)
            if not chunked or not self.rfile.readline(2) or not size:
                return data

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are in the recording, and a run's stderr is the agent's."""


def _route(api: Ghostfolio, method: str, path: str, query_text: str, body: Json) -> Json:
    query = dict(parse_qsl(query_text))
    match method, [unquote(part) for part in path.strip("/").split("/")]:
        case "GET", ["api", "v1", "health"]:
            return {"status": "OK"}
        case "POST", ["api", "v1", "auth", "anonymous"]:
            return {"authToken": "mock-token"}
        case "GET", ["api", "v1", "portfolio", "holdings"]:
            return api.holdings(query)
        case "GET", ["api", "v2", "portfolio", "performance"]:
            return api.performance(query.get("range", "max"), query)
        case "GET", ["api", "v1", "portfolio", "details"]:
            return api.details(query)
        case "GET", ["api", "v1", "account"]:
            return api.accounts()
        case "GET", ["api", "v1", "activities"]:
            return api.activities(query)
        case "POST", ["api", "v1", "activities"]:
            check_fields(body)
            return api.create_activity(body)
        case "POST", ["api", "v1", "import"]:
            return api.import_activities(body.get("activities"), query.get("dryRun") == "true")
        case "GET", ["api", "v1", "export"]:
            return api.export()
        case "GET", ["api", "v1", "watchlist"]:
            return api.watchlist()
        case "POST", ["api", "v1", "watchlist"]:
            return api.watch(body.get("symbol"))
        case "GET", ["api", "v1", "symbol", "lookup"]:
            return api.lookup(query.get("query", ""))
        case "GET", ["api", "v1", "symbol", _, symbol]:
            return api.symbol(symbol, query)
        case _, ["api", "v1", "order", *_]:
            raise GhostfolioError(404, "Ghostfolio 3.5 removed this route. Use /api/v1/activities")
    raise GhostfolioError(404, f"Cannot {method} {path}")
