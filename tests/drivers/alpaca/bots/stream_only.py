"""It has no timer at all: each fill that it hears of makes it buy again, three times."""

import asyncio
import json
import os

import api
from websockets.asyncio.client import connect


async def main():
    async with connect("wss://paper-api.alpaca.markets/stream", ping_interval=None) as stream:
        keys = {"key_id": os.environ["APCA_API_KEY_ID"], "secret_key": "s"}
        await stream.send(json.dumps({"action": "authenticate", "data": keys}))
        await stream.recv()
        await stream.send(json.dumps({"action": "listen", "data": {"streams": ["trade_updates"]}}))
        await stream.recv()
        api.buy()
        left = 2
        async for message in stream:
            if json.loads(message)["data"]["event"] == "fill" and left:
                left -= 1
                api.buy()


asyncio.run(main())
