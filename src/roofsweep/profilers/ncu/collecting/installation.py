"""Finds ncu and learns from its own answers what it accepts. Standard library only."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from roofsweep.errors import RunError
from roofsweep.profilers.collector import Tool, ask

_CUDA_HOMES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT")
_USUAL_PLACES = (
    "usr/local/cuda/bin/ncu",
    "opt/cuda/bin/ncu",
    "opt/nvidia/nsight-compute/*/ncu",
    "usr/local/NVIDIA-Nsight-Compute*/ncu",
    "usr/local/cuda-*/bin/ncu",
    "opt/nvidia/hpc_sdk/*/*/compilers/bin/ncu",
)
_FLAG_LINE = re.compile(r"  (?:(-\w) \[ )?(--[\w-]+)(?: \])?(?: arg(?: \(=([^)]*)\))?)?")
_VALUE_LINE = re.compile(r"\s{30,}([a-z][a-z-]*)(?: \(default\))?\s*")


class Flag(NamedTuple):
    """`values` are the choices that the help lists, if it lists any."""

    default: str | None
    values: list[str]


@dataclass(frozen=True)
class NcuTool(Tool):
    flags: dict[str, Flag] = field(default_factory=dict)
    sets: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()


def installed_copies(env: Mapping[str, str]) -> list[str]:
    """The installers leave ncu off PATH. The active toolkit comes first, then the newest in each usual place."""
    paths = [Path(env[name], "bin", "ncu") for name in _CUDA_HOMES if env.get(name)]
    for pattern in _USUAL_PLACES:
        paths += sorted(Path("/").glob(pattern), key=lambda path: [-int(n) for n in re.findall(r"\d+", str(path))])
    return [str(path) for path in paths if path.is_file()]


def interrogate(path: str, args: Sequence[str], env: Mapping[str, str]) -> NcuTool:
    """`args` are the user's own, which may name other folders of sections."""
    said = ask([path, "--version"], env).stdout
    version = re.search(r"^Version (\d[\d.]*)", said, re.MULTILINE)
    if not version or "Nsight Compute" not in said:
        raise RunError(
            f"'{path}' is not NVIDIA Nsight Compute: asked for its version, it said '{said.strip()[:200]}'. "
            "Name the right one with `profiler: {name: ncu, path: ...}`.",
            fatal=True,
        )
    flags = parse_help(ask([path, "--help"], env).stdout)
    common = [path, *(["--config-file", "off"] if "--config-file" in flags else []), *_section_folders(args)]
    sets, sections = (_identifiers(ask([*common, f"--list-{what}"], env).stdout) for what in ("sets", "sections"))
    return NcuTool(path, version[1], flags, sets, sections)


def parse_help(text: str) -> dict[str, Flag]:
    flags: dict[str, Flag] = {}
    flag = Flag(None, [])
    for line in text.splitlines():
        if found := _FLAG_LINE.match(line):
            flag = Flag(found[3], [])
            flags |= dict.fromkeys(filter(None, found.group(1, 2)), flag)
        elif found := _VALUE_LINE.fullmatch(line):
            flag.values.append(found[1])
    return flags


def gpu_metrics(tool: NcuTool, env: Mapping[str, str]) -> set[str]:
    """The counters of this host's GPUs, without their suffixes. Empty if ncu cannot tell."""
    answer = ask([tool.path, "--query-metrics"], env)
    return set() if answer.returncode else set(re.findall(r"^(\w+__\w+)\s", answer.stdout, re.MULTILINE))


def split_values(args: Sequence[str]) -> list[str]:
    """The arguments, with each `--flag=value` as two words."""
    return [part for word in args for part in (word.split("=", 1) if word.startswith("--") else [word])]


def _section_folders(args: Sequence[str]) -> list[str]:
    words = split_values(args)
    wanted = ("--section-folder", "--section-folder-recursive")
    return [word for index, flag in enumerate(words) if flag in wanted for word in words[index : index + 2]]


def _identifiers(table: str) -> tuple[str, ...]:
    """The first column of a listing. Lines that carry on a wrapped row start with blanks."""
    body = re.split(r"^-{5,}.*\n", table, flags=re.MULTILINE)[-1]
    return tuple(re.findall(r"^(\w[\w.-]*)\s", body, re.MULTILINE))
