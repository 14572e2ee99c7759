"""A sweep of a real tuning space, through a program that looks its time up."""

import json

from tests.support import spaces

_VALID = (
    "block_size_x * block_size_y <= 1024 and (use_padding == 0 or (block_size_x % 32 != 0 and use_shmem == 1))"
    " and (use_shmem == 0 or (block_size_x * tile_size_x + 14) * (block_size_y * tile_size_y + 14) < 12 * 1024)"
)
_PROGRAM = """#!/bin/sh
us=$(sed -n "s/^$1 //p" times.txt)
[ "$us" = failed ] && echo "$1" >>"$EXECUTIONS" && exit 1
exec ./program.sh "$1" "$us"
"""


def write_replay(folder, variants):
    """Returns the space. The folder must hold program.sh."""
    space = spaces.load("convolution_A100")
    times = ("failed" if ms is None else round(ms * 1000) for ms in space.times)
    lines = (f"{'-'.join(map(str, point))} {us}\n" for point, us in zip(space.points, times, strict=True))
    (folder / "times.txt").write_text("".join(lines))
    (folder / "replay.sh").write_text(_PROGRAM)
    point = "-".join(f"{{{name}}}" for name in space.parameters)
    keys = {"profiler": "trace", "run": f"sh replay.sh {point}", "where": _VALID, "budget": {"variants": variants}}
    (folder / "sweep.yaml").write_text(json.dumps(keys | {"matrix": space.parameters}))
    return space
