"""The hosts that a bot may reach: Alpaca's, which lead to our broker, and those the user allows."""

import ipaddress
import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from roughtape._core.errors import InvalidArgument
from roughtape._core.text import shorten

ALPACA_HOSTS = tuple(
    f"{name}.alpaca.markets"
    for name in ("api", "paper-api", "data", "data.sandbox", "stream.data", "stream.data.sandbox")
)
LOOPBACK = "127.0.0.1"

_BROKER_DOMAINS = """
    alpaca.markets angelbroking.com angelone.in binance.com binance.us binance.vision bitfinex.com
    bitget.com bitmex.com bitstamp.net bybit.com capital.com coinbase.com crypto.com deribit.com
    dhan.co etoro.com etrade.com fidelity.com fxcm.com fyers.in gate.io gateio.ws gemini.com htx.com
    huobi.pro hyperliquid.xyz ibkr.com ibllc.com ig.com interactivebrokers.com kalshi.co kalshi.com
    kite.trade kraken.com kucoin.com mexc.com moomoo.com oanda.com okx.com polymarket.com public.com
    questrade.com robinhood.com saxobank.com schwab.com schwabapi.com snaptrade.com tastytrade.com
    tastyworks.com tdameritrade.com topstepx.com traderspost.io tradestation.com tradier.com
    trading212.com tradovate.com tradovateapi.com upstox.com webull.com zerodha.com
""".split()  # noqa: SIM905
# Programs on the user's own machine or network that pass orders on to a broker.
_GATEWAY_PORTS = {
    4001: "IB Gateway",
    4002: "IB Gateway",
    7496: "Trader Workstation",
    7497: "Trader Workstation",
    11111: "Futu OpenD",
}
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")


class AllowedHost(NamedTuple):
    name: str
    port: int
    # The relay ends TLS and starts it again, to see when a reply is complete.
    tls: bool

    @property
    def is_loopback(self) -> bool:
        return self.name in ("localhost", LOOPBACK, "::1")


def is_broker(name: str) -> bool:
    name = name.lower().rstrip(".")
    return any(name == domain or name.endswith(f".{domain}") for domain in _BROKER_DOMAINS)


def allowed_hosts(texts: Iterable[str]) -> list[AllowedHost]:
    """From the values of --allow-host: HOST (ports 443 and 80), HOST:PORT or a URL."""
    hosts = (host for text in texts for part in text.split(",") for host in _parse(part.strip()))
    places = {(LOOPBACK if host.is_loopback else host.name, host.port): host for host in hosts}
    return list(places.values())


def _parse(text: str) -> list[AllowedHost]:
    place = f"--allow-host {shorten(text.rpartition('@')[2])}"
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        name, port = (url.hostname or "").rstrip(".").encode("idna").decode(), url.port
    except ValueError:
        name, port = "", None
    if port == 0 or not (_NAME.fullmatch(name) or _is_address(name)):
        raise InvalidArgument(
            f"{place}: this names no host. Give one such as api.openai.com or localhost:11434."
        )
    if is_broker(name):
        raise InvalidArgument(
            f"{place}: that is a broker's host, and a bot under test must never reach one. "
            "Remove it; roughtape itself answers for Alpaca's hosts."
        )
    if port in _GATEWAY_PORTS:
        raise InvalidArgument(
            f"{place}: that is the port of {_GATEWAY_PORTS[port]}, which places real orders. "
            "Remove it, or move your service to another port."
        )
    if url.scheme in ("https", "wss"):
        return [AllowedHost(name, port or 443, True)]
    if port or url.scheme in ("http", "ws"):
        return [AllowedHost(name, port or 80, port == 443)]
    hosts = [AllowedHost(name, 443, True), AllowedHost(name, 80, False)]
    if hosts[0].is_loopback:
        raise InvalidArgument(f"{place}: name the port too, as in localhost:11434.")
    return hosts


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
