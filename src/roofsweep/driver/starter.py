"""The sweep file that `roofsweep init` writes."""

import json
import shlex
import shutil
from pathlib import Path

from jinja2 import Environment, PackageLoader

from roofsweep.profilers import collector_class
from roofsweep.profilers.timers import default_timer

# By GPU vendor, a compiler for each kind of source, the likeliest first.
_COMPILERS: dict[str | None, dict[str, str]] = {
    "NVIDIA": {".cu": "nvcc -O3 -lineinfo -arch=native"},
    "AMD": {".hip": "hipcc -O3", ".cpp": "hipcc -O3"},
    "Intel": {".cpp": "icpx -fsycl -O3 -g"},
    None: {".c": "cc -O3", ".cpp": "c++ -O3", ".cu": "nvcc -O3 -lineinfo -arch=native"},
}


def starter_file(folder: Path, profiler: str) -> str:
    collector = collector_class(profiler)
    compilers = _COMPILERS[collector.vendor]
    if profiler == "torch":
        compilers = {}
    found = [path for suffix in (*compilers, ".py") for path in sorted(folder.glob(f"*{suffix}"))]
    source = Path(found[0].name if found else f"kernel{next(iter(compilers), '.py')}")
    templates = Environment(loader=PackageLoader(__package__, ""), trim_blocks=True, keep_trailing_newline=True)
    templates.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    return templates.get_template("starter.yaml.jinja").render(
        profiler=profiler,
        timer=default_timer(profiler, {}),
        has_counters=collector.has_counters,
        source=source.name,
        source_word=shlex.quote(source.name),
        compiler=compilers.get(source.suffix),
        has_slurm=bool(shutil.which("sbatch")),
    )
