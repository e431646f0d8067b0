import multiprocessing
import os
import subprocess
import sys
import time

import api


def at_ten(done):
    time.sleep(api.seconds_until(10) + 0.01)
    api.buy()
    done.put("done")


if __name__ == "__main__":
    done = multiprocessing.Queue()
    multiprocessing.Process(target=at_ten, args=(done,)).start()
    done.get(timeout=2000)
    # With an environment of its own, as an MCP client gives its server.
    env = {name: value for name, value in os.environ.items() if name.startswith("APCA")}
    at_eleven = "import api, time; time.sleep(api.seconds_until(11) + 0.01); api.buy()"
    subprocess.run([sys.executable, "-c", at_eleven], env=env, check=True)
    time.sleep(86_400)
