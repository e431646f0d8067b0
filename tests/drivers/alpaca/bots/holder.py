import time

import api

api.buy(300)
while True:
    time.sleep(3600)
