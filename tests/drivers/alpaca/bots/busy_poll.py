import time

import api

for hour in (10, 11):
    while api.datetime.fromisoformat(api.call("/v2/clock")["timestamp"]).hour < hour:
        pass
    api.buy()
time.sleep(86_400)
