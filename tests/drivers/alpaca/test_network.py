"""Each bot here runs in the sandbox, whose network is loopback alone, or aims only at our mocks."""

import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from roughtape._core.errors import InvalidArgument
from roughtape._drivers.alpaca import certificates, launch
from roughtape._drivers.alpaca.hosts import AllowedHost, allowed_hosts
from roughtape.report import generate_report


class SlowModel(BaseHTTPRequestHandler):
    """It thinks before its headers, and again in the middle of its reply."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(0.2)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nho\r\n")
        time.sleep(0.2)
        self.wfile.write(b"2\r\nld\r\n0\r\n\r\n")

    def do_CONNECT(self):
        self.server.requests.append(self.path)


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowModel) as server:
        server.requests, server.place = [], f"localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


ASKS_A_MODEL = """
    import asyncio, httpx

    async def main():
        async with httpx.AsyncClient(timeout=5) as client:
            for _ in range(2):
                reply = await asyncio.wait_for(client.post(sys.argv[1], content="?"), 10)
                print(reply.text, api.now().strftime("%T"))
                await asyncio.sleep(60)
            await asyncio.sleep(86_400)

    asyncio.run(main())
"""


def test_a_client_left_on_alpacas_live_host_reaches_our_broker(bot):
    source = """
        import socket
        assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
        api.buy(url="https://api.alpaca.markets")
        time.sleep(86_400)
    """
    ran = bot(source)
    assert (ran.faults, ran.order_times) == ([], [0])
    assert ran.recording.header.agent["isolated"] is True


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_a_program_with_no_hook_reaches_our_broker_too(bot):
    source = """
        os.system("curl -sS -H 'APCA-API-KEY-ID: k' -H 'APCA-API-SECRET-KEY: s' "
                  "--cacert $SSL_CERT_FILE https://paper-api.alpaca.markets/v2/clock; echo")
        time.sleep(86_400)
    """
    assert "2025-09-08T09:30:00" in bot(source).said[0]


@pytest.mark.parametrize("then", ["time.sleep(86_400)", "sys.exit()"])
@pytest.mark.parametrize("asks", [True, False])
def test_a_look_up_that_the_hook_cannot_see_is_noted_all_the_same(bot, asks, then):
    source = f"""
        import _socket, socket
        api.buy()
        with socket.socket(type=_socket.SOCK_DGRAM) as name_server:
            name_server.bind(("127.0.0.1", 0))
            gone = name_server.getsockname()
        if {asks}:
            _socket.socket(type=_socket.SOCK_DGRAM).sendto(b"?", gone)
        {then}
    """
    card = " ".join(generate_report(bot(source, "--every", "1h").recording).to_text().split())
    assert ("kept from a host that C code" in card) == asks


def test_a_server_that_is_not_named_is_out_of_reach_even_past_the_hook(bot, model):
    source = f"""
        import _socket
        print(_socket.socket().connect_ex(("127.0.0.1", {model.server_port})) != 0)
        try:
            api.call("/", url="https://model.invalid")
        except OSError as error:
            print("--allow-host" in str(error))
        time.sleep(86_400)
    """
    ran = bot(source)
    assert ran.said == ["True", "True"]
    card = generate_report(ran.recording)
    assert "kept from model.invalid" in card.to_text()
    assert "kept from model.invalid" in card.to_html()


@pytest.mark.parametrize("flags", [(), ("--redirect-only",)])
def test_waiting_for_an_allowed_host_takes_no_time_and_fires_no_timeout(bot, model, flags):
    command = f"{{python}} {{script}} http://{model.place}"
    ran = bot(ASKS_A_MODEL, "--allow-host", model.place, *flags, command=command)
    assert ran.faults == []
    assert ran.said == ["hold 09:30:00", "hold 09:31:00"]
    assert model.requests == [b"?", b"?"]


def test_an_allowed_host_is_reached_over_tls_only_if_its_certificate_is_good(
    bot, model, tmp_path, monkeypatch
):
    authority, context = certificates.issue(["localhost"], tmp_path)
    accept = model.socket.accept

    def get_request():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    model.get_request = get_request
    url = f"https://{model.place}"
    run = {"command": f"{{python}} {{script}} {url}"}
    doubting = bot(ASKS_A_MODEL, "--allow-host", url, "--every", "1d", out="a", **run)
    assert any("CERTIFICATE_VERIFY_FAILED" in line for line in doubting.said)
    assert model.requests == []
    (tmp_path / "theirs.pem").write_bytes(authority)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "theirs.pem"))
    assert bot(ASKS_A_MODEL, "--allow-host", url, **run).said == ["hold 09:30:00", "hold 09:31:00"]


@pytest.mark.parametrize(
    "asking",
    [b"CONNECT api.alpaca.markets:443 HTTP/1.0\r\n\r\n", b"\5\1\0\3\x12api.alpaca.markets\1\xbb"],
    ids=["http", "socks"],
)
def test_an_allowed_host_is_not_asked_to_pass_a_request_on_to_a_broker(bot, model, asking):
    source = f"""
        import socket
        with socket.create_connection(("localhost", {model.server_port})) as proxy:
            proxy.sendall({asking!r})
            print(proxy.recv(100))
        time.sleep(86_400)
    """
    said = bot(source, "--allow-host", model.place).said
    assert model.requests == []
    assert "api.alpaca.markets, a broker" in said[0]


@pytest.mark.parametrize(
    "text",
    [
        "api.alpaca.markets",
        "ALPACA.markets.:443",
        "https://user@broker-api.alpaca.markets/v1",
        "example.com,api.tradier.com",
        "api。alpaca。markets",
        "localhost:7497",
        "localhost",
        "*.example.com",
        "example.com:port",
        "",
    ],
)
def test_a_brokers_host_or_a_vague_one_cannot_be_named(text):
    with pytest.raises(InvalidArgument, match="--allow-host"):
        allowed_hosts([text])


def test_a_host_is_named_bare_with_a_port_or_as_a_url():
    assert allowed_hosts(["A.example", "127.0.0.1:8080", "https://b.example:8443/v1"]) == [
        AllowedHost("a.example", 443, True),
        AllowedHost("a.example", 80, False),
        AllowedHost("127.0.0.1", 8080, False),
        AllowedHost("b.example", 8443, True),
    ]


def test_without_a_sandbox_the_bot_is_not_started_unless_the_user_opts_in(bot, write, monkeypatch):
    write("bin/bwrap", "#!/bin/sh\necho 'No permission to make a namespace' >&2; exit 1").chmod(
        0o755
    )
    for path, cause in (("bin", "No permission"), ("nowhere", "install the package bubblewrap")):
        monkeypatch.setenv("PATH", os.path.abspath(path))
        refused = bot("sleep_loop.py")
        assert (refused.status, refused.recording) == (2, None)
        assert cause in refused.err
        assert "--redirect-only" in refused.err
    ran = bot("with_threads.py", "--redirect-only")
    assert ran.order_times == [1800, 5400]
    assert ran.recording.header.agent["isolated"] is False


@pytest.mark.parametrize("flags", [(), ("--redirect-only",)])
def test_a_user_who_is_not_root_gets_a_default_client_to_our_broker(bot, write, flags):
    write("bot.py", 'import api, time\napi.buy(url="https://api.alpaca.markets")\ntime.sleep(9999)')
    plain_user = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000"]
    plain_user += ["--cap-drop", "ALL", "--unshare-net", sys.executable, "-m", "roughtape"]
    run = ["run", "morning.toml", "--agent", f"alpaca:{sys.executable} bot.py", *flags]
    done = subprocess.run([*plain_user, *run], capture_output=True, text=True)
    assert "Wrote" in done.stderr, done.stderr
    assert '"call":"place_order"' in next(Path().glob("*.jsonl")).read_text()


def test_the_redirect_keeps_time_where_the_system_shows_no_threads(bot, monkeypatch):
    monkeypatch.setattr(launch, "Activity", lambda proc, _: os.close(proc))
    assert bot("sleep_loop.py", "--redirect-only").order_times == [1800, 5400]


def test_real_keys_are_replaced_in_the_environment_and_in_env_files(bot, write, monkeypatch):
    monkeypatch.setenv("APCA_API_KEY_ID", "real-1")
    monkeypatch.setenv("MY_ALPACA_LIVE_SECRET", "real-2")
    monkeypatch.setenv("APCA_API_BASE_URL", "https://real-3.invalid")
    monkeypatch.setenv("https_proxy", "http://real-4.invalid")
    settings = 'export ALPACA_KEY = "real-5"\r\nAPI_KEY=AK0REAL0REAL0REAL0REAL\nAPI_SECRET=real-6\n'
    write(".env", settings + "OPENAI_API_KEY=mine\n")
    source = """
        seen = open(".env").read() + str([v for v in os.environ.values() if "/" not in v[:1]])
        print("real-" in seen, "0REAL" in seen, "OPENAI_API_KEY=mine" in seen)
        time.sleep(86_400)
    """
    assert bot(source).said == ["False False True"]
    assert "real-6" in Path(".env").read_text()


def test_the_hosts_flags_are_refused_for_other_agents(cli, tiny):
    result = cli("run", tiny, "--agent", "builtin:careful", "--allow-host", "example.com")
    assert result.status == 2
    assert "alpaca:COMMAND" in result.err
