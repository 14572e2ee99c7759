"""`python -m MODULE` in a process of its own, without the two seconds that importing Snakemake takes.

The forks of one server share a hash seed, and what a library read from the environment as it was imported. A test
to which that matters asks for a `cold` start.
"""

import atexit
import json
import os
import select
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from subprocess import PIPE, STDOUT

_FIRST_ENVIRONMENT = dict(os.environ)


def start(*arguments, cwd, cold=False, stdout=PIPE, stderr=PIPE, **options):
    """A Popen, or a Fork in its place. What a fork cannot do, such as run beside another, gets a cold start."""
    arguments = list(map(str, arguments))
    is_usual = not options and _for_python(os.environ) == _for_python(_FIRST_ENVIRONMENT)
    if is_usual and not cold and (Fork.last is None or Fork.last.poll() is not None):
        return Fork(arguments, cwd, stdout, stderr)
    options = {"stdout": stdout, "stderr": stderr, "text": True} | options
    return subprocess.Popen([sys.executable, "-m", *arguments], cwd=cwd, **options)


def run(*arguments, **options):
    process = start(*arguments, **options)
    out, err = process.communicate(timeout=280)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


class Fork:
    """As much of Popen as the tests use."""

    last = None

    def __init__(self, arguments, cwd, stdout, stderr):
        self.args, self.returncode = arguments, None
        self.stdout, out = _stream(stdout, 1)
        self.stderr, err = _stream(out if stderr == STDOUT else stderr, 2)
        request = {"arguments": arguments, "cwd": str(Path(cwd).resolve()), "env": dict(os.environ)}
        socket.send_fds(_server(), [json.dumps(request).encode()], [out, err])
        os.close(out)
        os.close(err)
        self.pid = int(_server().recv(16))
        Fork.last = self

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([_server()], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = int(_server().recv(16))
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def communicate(self, timeout=None):
        pool = ThreadPoolExecutor()
        reading = [pipe and pool.submit(_read, pipe) for pipe in (self.stdout, self.stderr)]
        pool.shutdown(wait=False)
        self.wait(timeout)
        return tuple(text and text.result(timeout) for text in reading)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _stream(asked, inherited):
    """Our end, if it is a pipe, and a descriptor for the fork."""
    if asked == PIPE:
        ours, theirs = os.pipe()
        return os.fdopen(ours), theirs
    if asked == subprocess.DEVNULL:
        return None, os.open(os.devnull, os.O_WRONLY)
    return None, os.dup(inherited if asked is None else asked if isinstance(asked, int) else asked.fileno())


def _read(pipe):
    with pipe:
        return pipe.read()


def _for_python(env):
    """What the interpreter reads as it starts."""
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LC_", "LANG"))}


@cache
def _server():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", Path(__file__).with_name("warm_server.py"), str(theirs.fileno())]
        unused = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        server = subprocess.Popen(command, env=_FIRST_ENVIRONMENT, pass_fds=[theirs.fileno()], **unused)

    @atexit.register
    def stop():
        if Fork.last:
            Fork.last.kill()
            Fork.last.wait()
        ours.close()
        server.wait()

    return ours
