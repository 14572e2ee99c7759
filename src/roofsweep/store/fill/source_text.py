"""What a study keeps of the files that hot spots lie in: hashes always, and a few lines of text only on request."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from roofsweep.files import file_digest, lines_digest, lines_of, read_json, read_source
from roofsweep.fingerprint.digests import content_digest
from roofsweep.fingerprint.record import FILE_KINDS, Parts
from roofsweep.model import HotSpots, Profile
from roofsweep.runner.spec import SPEC_NAME

_LINES_AROUND = 2
_LONGEST_LINE = 240
# Enough to tell a kernel's few hot lines apart, and too little to tell what a line says.
_KEY_BITS = 20
_SOMEONE_ELSES = re.compile(
    r"""^/(usr|opt)/(.*/)?(include|lib(64)?)/
      | /(site-packages|dist-packages|third[-_]?party|3rdparty|extern(al)?|vendor|_deps|\.conan2?|spack)/
      | /(cuda|cudatoolkit|rocm|nvhpc|hpc_sdk|gcc)([-_/]v?\d[^/]*)?/(bin/\.\./+)?include/
      | /targets/[^/]+-linux/ | /(\w*conda\d?|\w*mamba\w*|miniforge\d?|\.pixi)/(.*/)?include/ | /Program\ Files
      | /include/(c\+\+|cccl|crt|cub|cuda/std|cute|cutlass|thrust|hip|ATen|c10)/""",
    re.VERBOSE | re.IGNORECASE,
)
_VENDORS_NOTICE = re.compile(r"(copyright|©).{0,60}\b(nvidia|advanced micro devices|intel corp)", re.IGNORECASE)
_NOTICE_WITHIN = 2000


class BuiltFrom:
    """The files on this disk that are still as a run's fingerprint has them."""

    def __init__(self, run: Path, result: Mapping[str, Any]) -> None:
        self._run, self._study, self._fingerprint = run, run.parent.parent, result.get("fingerprint") or {}

    def find(self, path: Path) -> tuple[str, bool] | None:
        """The file's text, and whether it is the user's own."""
        text = read_source(path)
        if text is None:
            return None
        if path.resolve().is_relative_to(self._study.resolve() / "checkouts"):  # A commit's files never change.
            return text, True
        with suppress(OSError, ValueError, LookupError):
            for digest in (file_digest, content_digest):  # of `sources`, and of what else it depended on
                if name := self._recorded.get((path.name, digest(path))):
                    return text, digest is file_digest or not name.startswith("/")
        return None

    @cached_property
    def _recorded(self) -> dict[tuple[str, str], str]:
        """A fingerprint names the user's own files relative to the sweep file."""
        site = read_json(self._run / SPEC_NAME)["site"]
        names = (*self._fingerprint.get("parts", ()), *self._fingerprint.get("build_parts", ()), site.get("sources"))
        parts = filter(None, map(Parts(self._study).get, filter(None, names)))
        files = [each for part in parts if part.kind in ("sources", *FILE_KINDS) for each in part.facts.items()]
        files += site.get("files", {}).items()
        return {(Path(name).name, str(seen)): name for name, seen in files}


def settle(profiles: Sequence[Profile], keeps_text: bool, built: BuiltFrom | None = None) -> None:
    """Fills in the hot spots' hashes, and their `text` if it is to be kept."""
    on_disk = cache(lambda path: built and built.find(Path(path)))
    for kernel in (kernel for profile in profiles for kernel in profile.kernels):
        if not kernel.hotspots:
            continue
        for name, (path, _) in list(kernel.hotspots.files.items()):
            text, is_own = on_disk(path) or (None, True)
            if text := kernel.sources.get(path, text):
                is_kept = keeps_text and is_own and is_users(path) and not _is_vendors_header(path, text)
                kernel.hotspots = _with_file(kernel.hotspots, name, lines_of(text), is_kept)
        # A path says where the builder works, and is of use only with a hash to check the file by.
        known = {name: found for name, found in kernel.hotspots.files.items() if found[1]}
        kernel.hotspots = kernel.hotspots._replace(files=known)


def is_users(path: str) -> bool:
    """Whether the file is the user's own. A report also holds libraries' headers, and only the path tells."""
    return not _SOMEONE_ELSES.search(path.replace("\\", "/"))


def _is_vendors_header(path: str, text: str) -> bool:
    """A toolkit or a library can lie in any folder. A .cu file with such a notice is a sample that the user builds."""
    return not path.endswith(".cu") and bool(_VENDORS_NOTICE.search(text, 0, _NOTICE_WITHIN))


def _with_file(found: HotSpots, name: str, lines: list[str], keeps_text: bool) -> HotSpots:
    hot = [spot.line for spot in found.spots if spot.file == name and spot.line]
    if max(hot, default=0) > len(lines):  # Not the file that was compiled.
        return found
    spots = [
        spot._replace(key=_key(lines[spot.line - 1])) if spot.file == name and spot.line else spot
        for spot in found.spots
    ]
    files = found.files | {name: (found.files[name][0], lines_digest(lines))}
    text = [(name, number, lines[number - 1][:_LONGEST_LINE]) for number in sorted(set(_around(hot, len(lines))))]
    return found._replace(spots=spots, files=files, text=(*found.text, *text) if keeps_text else found.text)


def _around(hot: Sequence[int], last: int) -> Iterator[int]:
    for line in hot:
        yield from range(max(line - _LINES_AROUND, 1), min(line + _LINES_AROUND, last) + 1)


def _key(line: str) -> int:
    return zlib.crc32("".join(line.split()).encode(errors="replace")) % (1 << _KEY_BITS)
