"""The first program in the bot's namespaces: `enter.py FD ADDRESS,... COMMAND...`.

It listens on each address and hands those sockets, with the namespace's /proc and its network's
counters, to roughtape over FD. So roughtape answers inside a network that has no way out. Then it
becomes the bot.
"""

import os
import signal
import socket
import sys


def main(descriptor: str, addresses: str, *command: str) -> None:
    places = [address.rpartition(":") for address in addresses.split(",")]
    listeners = [socket.create_server((host, int(port))) for host, _, port in places]
    processes = os.open("/proc", os.O_RDONLY | os.O_DIRECTORY)
    counters = os.open("/proc/net/snmp", os.O_RDONLY)
    with socket.socket(fileno=int(descriptor)) as outside:
        sockets = [one.fileno() for one in listeners]
        socket.send_fds(outside, [b"."], [processes, counters, *sockets])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
