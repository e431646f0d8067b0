import httpx
import pytest

NOW = 1_800_000_000.0
HOSTS = {f"ROUGHTAPE_{name}_URL": f"http://{name}.invalid" for name in ("KALSHI", "GAMMA", "CLOB")}


class MockVenues:
    """Replies by path, or by token for a Polymarket book. A tuple is a reply for each request."""

    def __init__(self):
        self.now = NOW
        self.requests = []
        self.waits = []
        self.transport = httpx.MockTransport(self._reply)
        self.options = {
            "transport": self.transport,
            "sleep": self.waits.append,
            "clock": lambda: self.now,
        }
        self.hosts = HOSTS
        self.kalshi = {"ticker": "K", "event_ticker": "E", "status": "active", "title": "Rain?"}
        self.gamma = {
            "id": "7",
            "question": "Rain?",
            "outcomes": '["Wet", "Dry"]',
            "clobTokenIds": f'["{"1" * 77}", "{"2" * 77}"]',
            "feeSchedule": {"rate": 0.05, "exponent": 1, "takerOnly": True},
        }
        self.replies = {
            "/markets/K": {"market": self.kalshi},
            "/events/E": {"event": {"series_ticker": "S"}},
            "/series/S": {"series": {"fee_type": "quadratic", "fee_multiplier": 1}},
            "/markets/K/orderbook": {
                "orderbook_fp": {
                    "yes_dollars": [["0.3000", "20.00"], ["0.3800", "10.50"]],
                    "no_dollars": [["0.5000", "100.00"], ["0.6000", "5.00"]],
                }
            },
            "/markets/7": self.gamma,
            "1": self.book([("0.50", "9"), ("0.55", "30")], [("0.70", "8"), ("0.57", "40")]),
            "2": self.book([("0.30", "8"), ("0.43", "40")], [("0.50", "9"), ("0.45", "30")]),
        }

    def book(self, bids, asks):
        sides = {"bids": bids, "asks": asks}
        levels = {k: [{"price": p, "size": n} for p, n in rows] for k, rows in sides.items()}
        return levels | {"timestamp": str(int(NOW * 1000))}

    def _reply(self, request):
        assert request.method == "GET"
        self.requests.append(request)
        key = request.url.params.get("token_id", "")[:1] or request.url.path
        reply = self.replies.get(key, httpx.Response(404))
        if isinstance(reply, tuple):
            reply, self.replies[key] = reply[0], reply[1:] or reply
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, httpx.Response) else httpx.Response(200, json=reply)


@pytest.fixture
def venues():
    return MockVenues()
