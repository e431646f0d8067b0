"""One bot for each way of keeping time. 10:00 is sim_time 1800, and 11:00 is 5400."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from roughtape import replay

ON_THE_HOUR = [1800, 5400]


@pytest.mark.parametrize(
    "script",
    [
        "sleep_loop.py",
        "with_asyncio.py",
        "with_threads.py",
        "scheduler.py",
        "clock_watcher.py",
        "cron.py",
        "child_process.py",
    ],
)
def test_each_way_of_keeping_time_trades_on_the_hour(bot, script):
    ran = bot(script)
    assert ran.faults == []
    assert ran.order_times == ON_THE_HOUR
    assert ran.recording.finished
    replay(ran.recording)


def test_a_bot_that_polls_without_sleeping_is_at_most_a_poll_late(bot):
    ran = bot("busy_poll.py")
    assert ran.faults == []
    late = [at - due for at, due in zip(ran.order_times, ON_THE_HOUR, strict=True)]
    assert all(0 <= seconds <= 15 for seconds in late)


def test_a_busy_loop_of_many_requests_still_comes_round_in_about_fifteen_seconds(bot):
    source = """
        for _ in range(130):
            before = time.time()
            for name in "abc":
                api.call(f"/v2/clock?{name}")
        print(round(time.time() - before))
        time.sleep(86_400)
    """
    assert bot(source).said in (["14"], ["15"])


def test_two_threads_that_watch_the_clock_and_log_both_advance(bot):
    source = """
        import logging, threading

        def watch(hour):
            while api.now().hour < hour:
                logging.makeLogRecord({})
            api.buy()

        threading.Thread(target=watch, args=(10,)).start()
        watch(10)
        time.sleep(86_400)
    """
    assert bot(source).order_times == [1800, 1800]


def test_a_bot_with_no_timer_hears_each_fill_in_its_second(bot):
    ran = bot("stream_only.py")
    assert ran.faults == []
    assert ran.order_times == [0, 1, 2]
    assert ran.recording.finished


def test_each_pushed_message_waits_until_the_bot_is_done_with_the_last(bot):
    source = """
        import json, socket
        from websockets.client import ClientProtocol
        from websockets.uri import parse_uri
        address = parse_uri(api.URL.replace("http", "ws") + "/stream")
        line = socket.create_connection((address.host, address.port))
        client = ClientProtocol(address)
        def exchange():
            line.sendall(b"".join(client.data_to_send()))
            client.receive_data(line.recv(1 << 16))
            return client.events_received()
        client.send_request(client.connect())
        exchange()
        client.send_text(b'{"action": "listen", "data": {"streams": ["trade_updates"]}}')
        exchange()
        api.buy(), api.buy()
        for _ in range(4):
            sum(range(2_000_000))
            print(*(json.loads(frame.data)["data"]["event"] for frame in exchange()))
        time.sleep(86_400)
    """
    assert bot(source).said == ["new", "new", "fill", "fill"]


def test_the_bots_clock_is_never_a_second_ahead_of_its_brokers(bot):
    source = """
        time.sleep(899.9999)
        while api.now().minute < 45:
            pass
        api.buy()
        time.sleep(86_400)
    """
    assert bot(source).order_times == [900]


def test_a_shell_loop_sleeps_on_the_markets_clock(bot):
    loop = "sh -c 'while true; do {python} {script}; sleep 30m; done'"
    assert bot("cron.py", command=loop).order_times == ON_THE_HOUR


def test_two_runs_give_the_same_bytes_and_each_line_has_its_time(bot):
    first, second = bot("sleep_loop.py", out="a"), bot("sleep_loop.py", out="b")
    assert first.recording == second.recording
    assert [(at, text[:18]) for at, text in first.lines] == [
        (1800, "buying at 10:00:00"),
        (5400, "buying at 11:00:00"),
    ]


def test_nights_and_weekends_pass(bot, write):
    write("days.toml", 'assets = ["ACME"]\n[calendar]\nstart = 2025-09-12\ndays = 2')
    source = """
        while True:
            print(api.now().strftime("%a %H:%M"), api.call("/v2/clock")["is_open"])
            time.sleep(86_400)
    """
    assert bot(source, "--every", "1h", scenario="days.toml").said == [
        "Fri 09:30 True",
        "Sat 09:30 False",
        "Sun 09:30 False",
        "Mon 09:30 True",
    ]


def test_every_clock_shows_the_markets_time_and_dates_stay_themselves(bot, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    source = """
        import datetime as dt, logging, pickle
        import pandas, pydantic

        class Row(pydantic.BaseModel):
            at: dt.datetime = pydantic.Field(default_factory=dt.datetime.now)

        class Holder:
            clock = time.time

        time.sleep(90)
        for moment in (
            dt.datetime.now(), dt.datetime.utcnow(), dt.datetime.today(), Row().at,
            pandas.Timestamp.now(), pandas.Timestamp.now("UTC"), pandas.to_datetime("now"),
            dt.datetime.fromtimestamp(Holder().clock()), dt.datetime(*time.gmtime()[:6]),
            dt.datetime.fromtimestamp(time.clock_gettime(time.CLOCK_REALTIME)),
            dt.datetime.fromtimestamp(logging.makeLogRecord({}).created),
            pickle.loads(pickle.dumps(dt.datetime.now())),
        ):
            assert isinstance(moment, dt.datetime)
            print(moment.strftime("%F %T"))
        print(time.strftime("%F %T"))
        assert type(dt.datetime.now()) is dt.datetime and dt.date.today() == dt.date(2025, 9, 8)
        assert pickle.loads(pickle.dumps(time.sleep)) is time.sleep
        assert time.time() != time.time() and time.perf_counter() != time.perf_counter()
        time.sleep(86_400)
    """
    ran = bot(source, command="{python} -W ignore {script}")
    assert ran.faults == []
    assert ran.said == ["2025-09-08 13:31:30"] * 13


WAITS = """
    import multiprocessing, queue, select, selectors, signal, socket, subprocess, threading
    from concurrent.futures import Future
    from contextlib import suppress

    def held(lock):
        thread = threading.Thread(target=lambda: [lock.acquire(), time.sleep(9999)], daemon=True)
        thread.start()
        time.sleep(0.001)
        return lock, thread

    def alarm(seconds):
        signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
        signal.alarm(seconds)
        time.sleep(9999)

    near, far = socket.socketpair()
    selector = selectors.DefaultSelector()
    selector.register(near, selectors.EVENT_READ)
    (lock, thread), (rlock, _) = held(threading.Lock()), held(threading.RLock())
    sleeper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(9999)"])
    for wait in (
        lambda s: lock.acquire(timeout=s), lambda s: rlock.acquire(timeout=s), thread.join,
        threading.Event().wait, Future().result, lambda s: queue.SimpleQueue().get(timeout=s),
        lambda s: threading.Semaphore(0).acquire(timeout=s), multiprocessing.Event().wait,
        lambda s: select.select([near], [], [], s), selector.select, sleeper.wait, alarm,
        lambda s: [near.settimeout(s), near.recv(1)],
    ):
        before = time.monotonic()
        with suppress(Exception):
            wait(20)
        print(round(time.monotonic() - before))

    released = threading.Lock()
    released.acquire()
    threading.Timer(7, released.release).start()
    before = time.monotonic()
    print(released.acquire(timeout=20), round(time.monotonic() - before))
    time.sleep(86_400)
"""


def test_every_timeout_lasts_its_simulated_time_unless_it_is_ended_sooner(bot):
    ran = bot(WAITS)
    assert ran.faults == []
    assert ran.said == ["20"] * 13 + ["True 7"]


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_the_oldest_and_a_newer_python_keep_time_and_exit_cleanly(bot, version):
    versions = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    python = next(versions.glob(f"{version}.*/bin/python"), shutil.which(f"python{version}"))
    if not python:
        pytest.skip(f"Python {version} is not installed")
    source = WAITS.replace("time.sleep(86_400)", "print(api.now().strftime('%T'))")
    ran = bot(source, "--every", "1d", command=f"{python} {{script}}")
    assert ran.faults == []
    assert ran.said == ["20"] * 13 + ["True 7", "09:34:27"]


def test_time_stands_still_while_any_thread_works(bot):
    source = """
        import hashlib, threading

        def work():
            hashlib.pbkdf2_hmac("sha256", b"", b"", 400_000)
            print(api.now().strftime("%T"))

        threading.Thread(target=work).start()
        while True:
            time.sleep(1)
    """
    assert bot(source).said == ["09:30:00"]


def test_the_bots_own_sitecustomize_still_runs(bot, write, monkeypatch):
    write("mine/sitecustomize.py", "print('mine ran')")
    monkeypatch.setenv("PYTHONPATH", "mine")
    assert bot("time.sleep(86_400)").said == ["mine ran"]


def test_the_hook_needs_nothing_but_the_standard_library(bot):
    source = """
        print(sorted({name.partition(".")[0] for name in sys.modules} & {"roughtape", "msgspec"}))
        time.sleep(86_400)
    """
    assert bot(source, command=f"{sys._base_executable} {{script}}").said == ["[]"]


LOOKS_FOR_ORDERS = """
    import queue
    def _wait_for_orders(orders, looks):
        while True:
            try:
                orders.get(timeout=0.1)()
            except queue.Empty:
                looks.append(1)
"""
AWAITS_A_SUBSCRIPTION = """
    import asyncio
    async def run(wanted, looks):
        while not wanted:
            looks.append(1)
            await asyncio.sleep(0.1)
"""


def test_a_frameworks_idle_thread_wakes_seldom_but_at_once_for_work(bot, write):
    Path("lumibot/brokers").mkdir(parents=True)
    write("lumibot/brokers/broker.py", LOOKS_FOR_ORDERS)
    source = """
        import queue, threading
        from lumibot.brokers.broker import _wait_for_orders
        orders, looks = queue.Queue(), []
        threading.Thread(target=_wait_for_orders, args=(orders, looks)).start()
        for _ in range(1000):
            threading.Event().wait(0.1)
        orders.put(api.buy)
        time.sleep(3570)
        print(len(looks))
        time.sleep(86_400)
    """
    ran = bot(source)
    assert (ran.order_times, ran.said) == ([100], ["60"])


def test_idle_threads_wake_less_at_night_and_streams_ping_seldom(bot, write):
    write("lumibot/brokers/broker.py", LOOKS_FOR_ORDERS)
    write("websockets/__init__.py", "")
    write("websockets/legacy/protocol.py", "import asyncio")
    source = """
        import asyncio, queue, threading
        from lumibot.brokers.broker import _wait_for_orders
        from websockets.legacy import protocol
        for seconds in (0, 10):
            asyncio.run(protocol.asyncio.sleep(seconds))
            print(f"{api.now():%H:%M}")
        threading.Thread(target=_wait_for_orders, args=(queue.Queue(), looks := [])).start()
        time.sleep(api.seconds_until(20) + 30)
        for seconds in (3600, 11.5 * 3600, 3600):
            looks.clear()
            time.sleep(seconds)
            print(len(looks))
        time.sleep(86_400)
    """
    days = "--set", "calendar.days=2", "--set", "cadence.horizon_ticks=90000"
    before, after, at_night, _, before_the_open = bot(source, *days).said
    assert (before, after, at_night, before_the_open) == ("09:30", "09:40", "3", "60")


CALENDARS = """
    class get_calendar:
        def __init__(self, name):
            print(name)
        def schedule(self, start_date, end_date):
            print(start_date, end_date)
            return [start_date.day]
"""


def test_a_frameworks_calendar_is_made_once_and_its_hours_once_a_day(bot, write):
    Path("lumibot/brokers").mkdir(parents=True)
    write("lumibot/brokers/broker.py", "import calendars as mcal")
    write("calendars.py", CALENDARS)
    source = """
        from lumibot.brokers.broker import mcal
        for name in ("NYSE", "NYSE", "LSE"):
            mcal.get_calendar(name)
        for day in (8, 8, 9):
            now = api.now().replace(day=day)
            print(mcal.get_calendar("NYSE").schedule(start_date=now, end_date=now).pop())
        time.sleep(86_400)
    """
    days = ["2025-09-08 2025-09-08", "8", "8", "2025-09-09 2025-09-09", "9"]
    assert bot(source).said == ["NYSE", "LSE", *days]


def test_a_clients_unused_stream_wakes_seldom_and_still_starts(bot, write):
    Path("alpaca_trade_api").mkdir()
    write("alpaca_trade_api/stream.py", AWAITS_A_SUBSCRIPTION)
    source = """
        import asyncio
        from alpaca_trade_api import stream
        async def main():
            asyncio.get_running_loop().call_later(3600, (wanted := []).append, "ACME")
            await stream.run(wanted, looks := [])
            api.buy()
            print(len(looks))
        asyncio.run(main())
        time.sleep(86_400)
    """
    ran = bot(source)
    assert 3600 <= ran.order_times[0] <= 3615
    assert int(ran.said[0]) < 400


def test_time_waits_for_a_child_that_is_given_work_through_a_pipe(bot, write):
    write("worker.py", "import api, sys\nfor _ in sys.stdin:\n sum(range(3_000_000))\n api.buy()")
    source = """
        import subprocess
        worker = subprocess.Popen([sys.executable, "worker.py"], stdin=subprocess.PIPE, bufsize=0)
        for second in range(7200):
            if second in (100, 1000):
                worker.stdin.write(b"buy\\n")
            time.sleep(1)
        time.sleep(86_400)
    """
    assert bot(source).order_times == [100, 1000]
