import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import api

orders = queue.Queue()


def heartbeat():
    while True:
        time.sleep(600)


threading.Thread(target=heartbeat, daemon=True).start()
for hour in (10, 11):
    threading.Timer(api.seconds_until(hour) + 0.01, orders.put, [1]).start()
with ThreadPoolExecutor() as pool:
    while True:
        try:
            pool.submit(api.buy, orders.get(timeout=700)).result(timeout=10)
        except queue.Empty:
            continue
