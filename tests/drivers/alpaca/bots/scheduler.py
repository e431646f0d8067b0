import sched
import time

import api

jobs = sched.scheduler(time.time, time.sleep)
for hour in (10, 11):
    jobs.enterabs(api.now().replace(hour=hour, minute=0).timestamp(), 0, api.buy)
jobs.enter(86_400, 0, print)
jobs.run()
