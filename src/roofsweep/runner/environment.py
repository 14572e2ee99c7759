"""The environment of a task: the user's own, the sweep file's `env`, then modules and the set-up lines."""

import os
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path

from roofsweep.errors import RunError
from roofsweep.runner.process import execute
from roofsweep.runner.spec import Site

ATTEMPT_VARIABLE = "ROOFSWEEP_ATTEMPT"
ATTEMPTS_VARIABLE = "ROOFSWEEP_ATTEMPTS"
PYTHON_VARIABLE = "ROOFSWEEP_PYTHON"
ROUND_VARIABLE = "ROOFSWEEP_ROUND"
# Snakemake sets these to the job's thread count, which would make a threaded program serial.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)

_SETUP_TIMEOUT_S = 600
# Old Environment Modules exit with 0 when a load fails, so their messages count too.
_LOAD_MODULES = """
for init in "${MODULESHOME:-}/init/bash" /etc/profile.d/{modules,lmod,z00_lmod}.sh /usr/share/modules/init/bash; do
    if ! type module >/dev/null 2>&1 && [ -r "$init" ]; then . "$init"; fi
done
type module >/dev/null 2>&1 || { echo "This host has no 'module' command."; exit 1; }
for name in %s; do
    module load "$name" >"$roofsweep_dump" 2>&1; status=$?
    cat "$roofsweep_dump"
    if [ $status -ne 0 ] || grep -q ERROR "$roofsweep_dump"; then echo "The module $name did not load."; exit 1; fi
done
"""


def users_environment(inherited: Mapping[str, str | None]) -> dict[str, str]:
    ours = dict.fromkeys((ATTEMPT_VARIABLE, ATTEMPTS_VARIABLE, PYTHON_VARIABLE, ROUND_VARIABLE))
    restored = {**os.environ, **inherited, **ours}
    return {name: value for name, value in restored.items() if value is not None}


def site_environment(site: Site, base: Mapping[str, str], log: Path) -> dict[str, str]:
    env = {**base, **site.env, "PWD": site.cwd}
    if not site.modules and not site.setup:
        return env
    with tempfile.NamedTemporaryFile() as dump:
        script = [f"roofsweep_dump={shlex.quote(dump.name)}"]
        script += [_LOAD_MODULES % shlex.join(site.modules)] if site.modules else []
        script += ["set -e", site.setup or "", 'env -0 >"$roofsweep_dump"']
        shown = "\n".join([*(f"module load {name}" for name in site.modules), site.setup or ""]).strip()
        done = execute(["bash", "-c", "\n".join(script)], Path(site.cwd), env, log, _SETUP_TIMEOUT_S, shown=shown)
        entries = os.fsdecode(Path(dump.name).read_bytes()).split("\0")[:-1]
    if done.status or not entries:
        raise RunError(f"`modules` or `setup` failed: {done.last_line} Try them by hand on this host.")
    # `env` has the last word, except for search paths, which modules extend.
    declared = {name: value for name, value in site.env.items() if not name.endswith("PATH")}
    return dict(entry.split("=", 1) for entry in entries if "=" in entry) | declared
