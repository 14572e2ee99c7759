"""python -P warm_server.py SOCKET: forks one `python -m` after another, with the slow libraries imported already.

roofsweep itself is not among them, so each fork imports it afresh, as a user's process does.
"""

import gc
import json
import os
import runpy
import socket
import sys
import tempfile
from importlib import import_module

LIBRARIES = (
    "snakemake.cli",
    "snakemake.report.html_reporter",
    "smart_open",
    "yte",
    "scipy.special",
    "pydantic.main",
    "pydantic.types",
    "rich.console",
    "rich.table",
    "click",
)


def serve(channel):
    """Returns only in a fork, with its request."""
    while True:
        message, streams, _, _ = socket.recv_fds(channel, 2**20, 2)
        if not message:
            sys.exit()
        if not (pid := os.fork()):
            channel.close()
            for number, stream in enumerate(streams, 1):
                os.dup2(stream, number)
        for stream in streams:
            os.close(stream)
        if not pid:
            return json.loads(message)
        channel.send(b"%d" % pid)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def become(arguments, cwd, env):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.path.insert(0, cwd)
    sys.argv[:] = arguments
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    gc.disable()
    for library in LIBRARIES:
        import_module(library)
    gc.freeze()
    gc.enable()
    become(**serve(socket.socket(fileno=int(sys.argv[1]))))
