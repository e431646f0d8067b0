"""Real clients, on whichever SDK is installed, against a server in a process of its own."""

import asyncio
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

SERVER = [
    sys.executable,
    "-c",
    "import sys; from roughtape._frontends.cli.mcp import main; sys.exit(main())",
]


class Client:
    """Gives results under the protocol's own keys, which 1.x and 2.x spell differently."""

    def __init__(self, session, greeting):
        self._session = session
        self.greeting = greeting.model_dump(by_alias=True)

    async def tools(self):
        return (await self._session.list_tools()).model_dump(by_alias=True)["tools"]

    async def raw(self, name, /, **arguments):
        return (await self._session.call_tool(name, arguments)).model_dump(by_alias=True)

    async def call(self, name, /, **arguments):
        return (await self.raw(name, **arguments))["structuredContent"]


def _talk(transport, script):
    from mcp import ClientSession

    async def talk():
        async with transport as streams, ClientSession(*streams[:2]) as session:
            return await script(Client(session, await session.initialize()))

    return asyncio.run(asyncio.wait_for(talk(), 120))


@pytest.fixture
def sdk():
    pytest.importorskip("mcp", reason="needs the mcp extra")


@pytest.fixture
def over_stdio(sdk, tmp_path):
    """`over_stdio(script, *argv)` runs `async script(client)`, and then leaves."""
    from mcp.client.stdio import StdioServerParameters, stdio_client

    def over_stdio(script, *argv, env=None):
        command, *args = map(str, [*SERVER, *argv])
        server = StdioServerParameters(command=command, args=args, cwd=tmp_path, env=env)
        with (tmp_path / "server.log").open("a") as log:
            return _talk(stdio_client(server, log), script)

    return over_stdio


@pytest.fixture
def over_http(sdk):
    from mcp.client.streamable_http import streamable_http_client

    return lambda script, url: _talk(streamable_http_client(url), script)


@pytest.fixture
def launch(sdk, tmp_path):
    """`launch(*argv)` gives the server's process, with its `url` if it serves HTTP."""
    with ExitStack() as stack:

        def launch(*argv):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = subprocess.Popen([*SERVER, *map(str, argv)], cwd=tmp_path, text=True, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            if "--port" in argv:
                process.url = re.search(r"http://\S+", process.stderr.readline())[0]
            return process

        yield launch
