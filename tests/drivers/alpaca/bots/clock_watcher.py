import time

import api

for hour in (10, 11):
    while api.now().hour < hour:
        pass
    api.buy()
time.sleep(86_400)
