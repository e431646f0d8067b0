import time

import api

while True:
    if api.now().strftime("%H:%M:%S") in ("10:00:00", "11:00:00"):
        print("buying at", api.now().time(), api.buy()["status"])
    time.sleep(1)
