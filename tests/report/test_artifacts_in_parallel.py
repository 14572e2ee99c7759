import os
import signal
import subprocess
import sys
from multiprocessing import get_context

import pytest

from roofsweep.errors import RoofsweepError
from roofsweep.workers import Standby, in_parallel, meanwhile
from tests.support.project import interruptible

# The first item ends at once, which leaves its worker idle unless more are waiting.
_PROGRAM = """
import sys, time
from pathlib import Path
from roofsweep.files import replacing
from roofsweep.workers import in_parallel, meanwhile

def work(item):
    if item:
        with replacing(Path(f"{item}.out")) as temporary:
            temporary.write_text("half")
            time.sleep(0.3)
            print("busy", flush=True)
            time.sleep(60)

if __name__ == "__main__":
    try:
        with meanwhile(work, [9], start=int):
            in_parallel(work, range(int(sys.argv[1])), 2)
    except KeyboardInterrupt:
        sys.exit(130)
"""


def busy_program(folder, items):
    (folder / "program.py").write_text(_PROGRAM)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "preexec_fn": interruptible}
    child = subprocess.Popen([sys.executable, "program.py", str(items)], cwd=folder, start_new_session=True, **pipes)
    child.stdout.readline()
    child.stdout.readline()
    return child


@pytest.mark.parametrize("items", [2, 8])
def test_ctrl_c_ends_idle_and_busy_workers_at_once_and_quietly(tmp_path, items):
    child = busy_program(tmp_path, items)
    os.killpg(child.pid, signal.SIGINT)
    _, errors = child.communicate(timeout=20)
    assert (child.returncode, errors) == (130, "")
    assert not list(tmp_path.glob("[0-9].out"))


def test_workers_end_when_their_parent_is_killed(tmp_path):
    child = busy_program(tmp_path, 2)
    child.kill()
    _, errors = child.communicate(timeout=20)  # which waits for every process that holds the pipes
    assert "Traceback" not in errors


def test_a_killed_worker_is_an_error_and_no_hang():
    with pytest.raises(RoofsweepError, match="crashed or was killed"):
        in_parallel(os._exit, [1, 1], 2)
    with pytest.raises(RoofsweepError, match="crashed or was killed"), meanwhile(os._exit, [1], start=int):
        in_parallel(int, ["1", "2"], 2)


def test_an_error_of_the_worker_alongside_comes_when_the_block_has_ended(tmp_path):
    with pytest.raises(FileNotFoundError), meanwhile(os.stat, [tmp_path / "missing"], start=int):
        (tmp_path / "done").touch()
    assert (tmp_path / "done").exists()


def test_a_worker_s_error_reaches_the_caller():
    with pytest.raises(ValueError, match="two"):
        in_parallel(int, ["1", "two", "3"], 2)


def test_a_standby_takes_calls_once_it_is_prepared_and_passes_errors_on(tmp_path):
    with Standby(lambda: os.chdir(tmp_path)) as standby:
        assert standby.call(os.path.abspath, "file") == str(tmp_path / "file")
        with pytest.raises(FileNotFoundError):
            standby.call(os.stat, "file")
        with pytest.raises(RoofsweepError, match="crashed or was killed"):
            standby.call(os._exit, 1)


def test_a_standby_leaves_out_the_preparations_that_would_keep_a_call_waiting(tmp_path, monkeypatch):
    serve = Standby._serve

    def serve_once_called(self, preparations, pipe):
        assert pipe.poll(30)
        serve(self, preparations, pipe)

    monkeypatch.setattr(Standby, "_serve", serve_once_called)
    with Standby((tmp_path / "first").touch, (tmp_path / "second").touch) as standby:
        assert standby.call(os.listdir, tmp_path) == ["first"]


def test_a_standby_that_is_not_needed_yet_makes_every_preparation(tmp_path):
    prepared = get_context("fork").Event()
    with Standby((tmp_path / "first").touch, prepared.set) as standby:
        assert prepared.wait(30)
        assert standby.call(os.listdir, tmp_path) == ["first"]


def test_a_standby_that_is_never_called_is_not_waited_for():
    with Standby(signal.pause) as standby:
        pass
    assert standby._process.exitcode == -signal.SIGKILL
