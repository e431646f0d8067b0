"""The in-process redirect: Alpaca's hosts and the allowed ones lead to roughtape, others nowhere.

In the sandbox it only gives clear errors, and reaches an allowed host that is named by its address.
"""

import errno
import os
import select
import socket
import ssl
import weakref
from collections.abc import Callable
from typing import Any

from . import shared
from .link import Link
from .patch import assign, replace

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_LOCAL_NAMES = ("", "localhost", "::", "::1", "0.0.0.0")


class Routes:
    """`names` gives a host a loopback address. `listeners` says where "ADDRESS:PORT" is served."""

    def __init__(self, link: Link, names: dict[str, str], listeners: dict[str, Any]) -> None:
        self._link, self._names, self._listeners = link, names, listeners
        self._hosts = {address: name for name, address in names.items()}
        self._local = (*_LOCAL_NAMES, socket.gethostname().lower())

    def address_of(self, host: str | bytes | None, port: object = None) -> str | None:
        """The address to use for a host, with no look-up. None stays None, as for a server."""
        if host is None:
            return None
        name = (host.decode() if isinstance(host, bytes) else host).lower().rstrip(".")
        if name in self._names:
            return self._names[name]
        if name == "localhost" or name == self._local[-1]:
            return "127.0.0.1"
        if name in self._local or (name.startswith("127.") and name.replace(".", "").isdigit()):
            return name
        raise socket.gaierror(socket.EAI_NONAME, self._blocked(name, port))

    def target(self, address: Any) -> Any:
        host, port = self.address_of(address[0], address[1]), address[1]
        if listener := self._listeners.get(f"{host}:{port}"):
            return tuple(listener)
        if host in self._hosts:
            raise OSError(errno.ECONNREFUSED, self._blocked(self._hosts[host], port))
        return (host, *address[1:])

    def _blocked(self, name: str, port: object) -> str:
        place = name if port in (None, 0, 80, 443) else f"{name}:{port}"
        self._link.tell(shared.BLOCKED, place)
        return f"roughtape keeps the bot from {place}, which is not named with --allow-host"


def install(link: Link, names: dict[str, str], listeners: dict[str, Any]) -> None:
    routes = Routes(link, names, listeners)
    _install_names(routes)
    _install_sockets(link, routes)
    _install_timeouts()
    _install_trust(os.path.join(link.folder, shared.AUTHORITY_FILE))


def _install_names(routes: Routes) -> None:
    real = socket.getaddrinfo

    def getaddrinfo(host: Any, port: Any, *arguments: int, **options: int) -> Any:
        return real(routes.address_of(host, port), port, *arguments, **options)

    replace(socket, "getaddrinfo", getaddrinfo)
    replace(socket, "gethostbyname", routes.address_of)
    replace(socket, "gethostbyname_ex", lambda host: (host, [], [routes.address_of(host)]))


def _install_sockets(link: Link, routes: Routes) -> None:
    def connecting(real: Callable[..., Any]) -> Callable[..., Any]:
        def connect(self: socket.socket, address: Any) -> Any:
            link.end_lease()
            if self.family in _INTERNET:
                address = routes.target(address)
                if self.type == socket.SOCK_STREAM:
                    # Or the system would hold small writes back while every thread seems to wait.
                    self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return real(self, address)

        return connect

    def sending(real: Callable[..., Any]) -> Callable[..., Any]:
        def send(*arguments: Any, **options: Any) -> Any:
            link.end_lease()
            return real(*arguments, **options)

        return send

    for name in ("connect", "connect_ex"):
        setattr(socket.socket, name, connecting(getattr(socket.socket, name)))
    for name in ("send", "sendall", "sendmsg", "shutdown", "_real_close"):
        setattr(socket.socket, name, sending(getattr(socket.socket, name)))
    for name in ("send", "write"):
        setattr(ssl.SSLSocket, name, sending(getattr(ssl.SSLSocket, name)))


def _install_timeouts() -> None:
    """A blocking socket's timeout for reading."""

    def reading(real: Callable[..., Any]) -> Callable[..., Any]:
        def read(self: socket.socket, *arguments: Any, **options: Any) -> Any:
            seconds = self.gettimeout()
            if seconds and not (isinstance(self, ssl.SSLSocket) and self.pending()):
                poller = select.poll()
                poller.register(self, select.POLLIN)
                if not poller.poll(seconds * 1000):
                    raise TimeoutError("timed out")
            return real(self, *arguments, **options)

        return read

    for name in ("recv", "recv_into", "recvfrom", "accept"):
        setattr(socket.socket, name, reading(getattr(socket.socket, name)))
    assign(ssl.SSLSocket, read=reading(ssl.SSLSocket.read))


def _install_trust(authority: str) -> None:
    """Trust the run's own authority too, even in a client that brings its own list."""
    trusting: weakref.WeakSet[ssl.SSLContext] = weakref.WeakSet()

    def wrapping(real: Callable[..., Any]) -> Callable[..., Any]:
        def wrap(context: ssl.SSLContext, *arguments: Any, **options: Any) -> Any:
            if context not in trusting:
                context.load_verify_locations(authority)
                trusting.add(context)
            return real(context, *arguments, **options)

        return wrap

    for name in ("wrap_socket", "wrap_bio"):
        setattr(ssl.SSLContext, name, wrapping(getattr(ssl.SSLContext, name)))
