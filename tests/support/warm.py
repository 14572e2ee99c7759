"""`python -m MODULE` in a process of its own, without the seconds that importing Snakemake and matplotlib takes.

The forks of one server share a hash seed, have all of roofsweep imported, and keep what a library read from the
environment as it was imported. A test to which that matters, or in which a file hides a module,
asks for a `cold` start.
"""

import atexit
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from tests.support.warm_call import call

_FIRST_ENVIRONMENT = dict(os.environ)
_running = set()  # a fork is killed once nothing holds its connection


def start(*arguments, cwd, cold=False, stdout=PIPE, stderr=PIPE, **options):
    """A Popen, or a Fork in its place. Any other option of Popen, or another PYTHONPATH, makes a start cold."""
    arguments = list(map(str, arguments))
    is_usual = not options and _for_python(os.environ) == _for_python(_FIRST_ENVIRONMENT)
    if is_usual and not cold and sys.platform == "linux":
        return Fork(arguments, cwd, stdout, stderr)
    options = {"stdout": stdout, "stderr": stderr, "text": True} | options
    return subprocess.Popen([sys.executable, "-m", *arguments], cwd=cwd, **options)


def run(*arguments, **options):
    process = start(*arguments, **options)
    out, err = process.communicate(timeout=280)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


class Fork:
    """As much of Popen as the tests use."""

    def __init__(self, arguments, cwd, stdout, stderr):
        self.args, self.returncode = arguments, None
        self.stdout, out = _stream(stdout, 1)
        self.stderr, err = _stream(out if stderr == STDOUT else stderr, 2)
        self._connection, self.pid = call(_server(), arguments, cwd, [out, err])
        os.close(out)
        os.close(err)
        _running.add(self)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._connection], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = int(self._connection.recv(16))
            self._connection.close()
            _running.remove(self)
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
    if asked == DEVNULL:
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
    """Its address."""
    folder = tempfile.TemporaryDirectory()  # a short path, for the socket
    address = f"{folder.name}/socket"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        script, number = Path(__file__).with_name("warm_server.py"), listener.fileno()
        command = [sys.executable, "-P", script, folder.name, str(number)]
        server = subprocess.Popen(command, env=_FIRST_ENVIRONMENT, pass_fds=[number], stdin=PIPE, stdout=DEVNULL)

    @atexit.register
    def stop():
        server.communicate()
        folder.cleanup()

    return address
