"""A host that has loaded no agent, and forks once for each run. `fork_server.py` speaks to it.

It is told an agent's name and folder and nothing else, so a fork knows no seed and no earlier run.
"""

# `socket` would load modules whose names an agent's own files may have.
import _socket
import gc
import json
import os
import sys

from roughtape._drivers.python import host

MAX_MESSAGE_BYTES = 1 << 16


def main(descriptor: str) -> None:
    assert sys.platform == "linux"
    # Each fork needs these, and they cost the most the first time.
    import ctypes  # noqa: F401

    compile("", "", "exec")
    link = _socket.socket(fileno=int(descriptor))
    gc.freeze()
    while True:
        message, attached, _, _ = link.recvmsg(MAX_MESSAGE_BYTES, _socket.CMSG_SPACE(8))
        if not message:
            return
        pipes = memoryview(attached[0][2]).cast("i").tolist()
        pid = os.fork()
        if not pid:
            link.close()
            _become_agent(pipes, *json.loads(message))
            return
        for pipe in pipes:
            os.close(pipe)
        try:
            link.send(b"%d" % pid)
            link.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        except OSError:
            return  # The worker has gone, and the fork ends with us.


def _become_agent(pipes: list[int], ref: str, style: str, folder: str | None) -> None:
    os.setsid()
    for standard, pipe in enumerate(pipes):
        os.dup2(pipe, standard)
        os.close(pipe)
    if folder:
        os.chdir(folder)
        os.environ["PWD"] = folder
    host.main(ref, style)
