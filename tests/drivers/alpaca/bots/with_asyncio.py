import asyncio
import contextlib

import api


async def by_sleeping():
    await asyncio.sleep(api.seconds_until(10) + 0.01)
    await asyncio.to_thread(api.buy)


async def by_timing_out():
    with contextlib.suppress(asyncio.TimeoutError):
        await asyncio.wait_for(asyncio.Event().wait(), api.seconds_until(11) + 0.01)
    api.buy()


async def main():
    await asyncio.gather(by_sleeping(), by_timing_out(), asyncio.sleep(86_400))


asyncio.run(main())
