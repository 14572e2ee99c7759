"""python -P warm_server.py FOLDER FD: forks `python -m MODULE` on request, with the slow imports done already.

It listens on FD, which is FOLDER/socket, until its input closes. A caller sends a request and two streams, and gets
the fork's id and then its exit status. The fork is killed if the caller hangs up.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import select
import shlex
import signal
import socket
import sys
import tempfile
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# Those that are imported late, and so not along with roofsweep's modules.
LIBRARIES = (
    "snakemake.cli",
    "snakemake.report.html_reporter",
    "smart_open",
    "yte",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_svg",
)
# Given to the workflow as its interpreter, so that its local steps are forks too. Its jobs start afresh.
PYTHON = """#!/bin/sh
[ "$1 $2 $3" = "-P -m roofsweep.driver" ] && shift 2 && exec {python} -IS {caller} {socket} "$@"
exec {python} "$@"
"""
status = None


def load():
    gc.disable()
    own = pkgutil.walk_packages(import_module("roofsweep").__path__, "roofsweep.")
    for name in (*LIBRARIES, *(module.name for module in own if not module.name.endswith("__main__"))):
        with suppress(ImportError):  # a fork that needs it meets the same error
            import_module(name)
    gc.freeze()
    gc.enable()


def accept(listener):
    """Returns only in a process of its own for each caller."""
    signal.signal(signal.SIGCHLD, reap)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        caller, _ = listener.accept()
        if not os.fork():
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return caller
        caller.close()
    os._exit(0)


def reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def fork(caller):
    """Returns only in the fork, with its request."""
    message, streams, _, _ = socket.recv_fds(caller, 2**20, 2)
    if not message:
        os._exit(0)
    if not (pid := os.fork()):
        caller.close()
        for number, stream in enumerate([os.open(os.devnull, os.O_RDONLY), *streams]):
            os.dup2(stream, number)
            os.close(stream)
        return json.loads(message)
    for stream in streams:
        os.close(stream)
    with suppress(OSError):
        caller.send(b"%d" % pid)
    threading.Thread(target=kill_on_hang_up, args=(caller, pid), daemon=True).start()
    with suppress(OSError):
        caller.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def kill_on_hang_up(caller, pid):
    with suppress(OSError):
        caller.recv(1)
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def become(arguments, cwd, env):
    global status
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.path[:0] = [] if arguments[0] == "roofsweep.driver" else [cwd]  # as without -P
    sys.argv[:] = arguments
    try:
        runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise


@atexit.register
def leave():
    """The last handler to run. To take every module apart would cost more than most forks' work."""
    if status is not None:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def main(folder):
    words = {"python": sys.executable, "caller": Path(__file__).with_name("warm_call.py"), "socket": folder / "socket"}
    (folder / "python").write_text(PYTHON.format(**{key: shlex.quote(str(word)) for key, word in words.items()}))
    (folder / "python").chmod(0o755)
    listener = socket.socket(fileno=int(sys.argv[2]))
    load()
    sys.executable = str(folder / "python")
    become(**fork(accept(listener)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
