"""A kernel's hot spots, as the terminal and the page show them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from roofsweep.analysis.kernel.diagnosis import Diagnosis
from roofsweep.files import lines_digest, lines_of, read_source
from roofsweep.model import HotInstruction, HotSpot, HotSpots
from roofsweep.units import counted, percent

_WAITS = "A sample falls on the instruction that waits, often the first to use a load's result."
_LONGER = "Profile more launches, or longer ones."
_MISSING = {
    "NVIDIA": "Samples by line come from a counter run of ncu.",
    "Intel": "Advisor records where a kernel or a loop starts if it was built with `-g`, and no samples by line.",
    "AMD": (
        "Counters and traces of AMD's tools hold no locations. Samples by line need PC sampling, which is read from "
        "an analysis database of rocprof-compute 3.3 to 3.7."
    ),
}
_ONLY_TIMES = "This profile has no samples by line. A counter run of ncu has them."

Text = Mapping[tuple[str, int], str]


class HotRow(NamedTuple):
    """A line, or an instruction. An instruction may lie `within` a line. `code` is its text, where that is known."""

    place: str
    within: str | None
    samples: int | None
    pct: float | None
    stall: str | None
    excess_passes: float | None
    excess_sectors: float | None
    code: str | None


class SourceLine(NamedTuple):
    line: int
    text: str
    pct: float | None
    is_hot: bool


class Excerpt(NamedTuple):
    file: str
    lines: list[SourceLine]


class HotSpotsView(NamedTuple):
    """With no `rows`, the `notes` say what is known of the kernel's location and what is missing."""

    rows: list[HotRow]
    notes: list[str]
    excerpts: list[Excerpt]


def hot_spots(kernel: Diagnosis, from_disk: bool = False) -> HotSpotsView:
    """Only the terminal reads `from_disk`: a file that is written holds only source text that the study stores."""
    found = kernel.record.hotspots
    if not found or not found.spots:
        return HotSpotsView([], [_why_none(kernel)], [])
    text = known_text(found, from_disk)
    rows = [row for spot in found.spots for row in _rows(spot, text)]
    return HotSpotsView(rows, list(_notes(found, kernel, text, from_disk)), _excerpts(found))


def known_text(found: HotSpots, from_disk: bool) -> Text:
    text = {(file, line): own for file, line, own in found.text}
    for file, (path, digest) in found.files.items() if from_disk else ():
        text |= {(file, line): own for line, own in enumerate(_unchanged(path, digest), 1)}
    return text


def _unchanged(path: str, digest: str | None) -> list[str]:
    """The lines of an unchanged source file, found where it was built or else under the working folder."""
    parts = path.replace("\\", "/").split("/")
    for candidate in (path, *("/".join(parts[first:]) for first in range(1, len(parts)))):
        if (text := read_source(Path(candidate))) and lines_digest(lines := lines_of(text)) == digest:
            return lines
    return []


def _rows(spot: HotSpot, text: Text) -> Iterator[HotRow]:
    if spot.file and spot.line:
        code = text.get((spot.file, spot.line), "").strip() or None
        yield HotRow(spot.place, None, *_figures(spot), code)
    for one in spot.instructions:
        yield HotRow(f"{one.offset:+#x}", spot.place if spot.file else None, *_figures(one), one.text)


def _figures(one: HotSpot | HotInstruction) -> tuple[int | None, float | None, str | None, float | None, float | None]:
    return one.samples, one.pct, one.stall, one.excess_passes, one.excess_sectors


def _notes(found: HotSpots, kernel: Diagnosis, text: Text, from_disk: bool) -> Iterator[str]:
    taken, vendor, launches = found.launches, kernel.profile.vendor, ""
    if taken and len(kernel.record.launches) > 1:
        launches = f" of its {taken} longest launches" if taken > 1 else " of its longest launch"
    if found.samples is None:
        yield "The profile counts waste by instruction, and has no samples."
    elif found.spots[0].pct is None:
        yield f"Only {counted(found.samples, 'sample')}{launches}: too few to give shares. {_LONGER}"
    else:
        share = percent(sum(spot.pct or 0 for spot in found.spots))
        yield f"These hold {share} of the {counted(found.samples, 'sample')}{launches}. {_WAITS}"
    if not found.has_lines:
        if vendor == "AMD":
            yield "Build with `-g` for source lines."
        elif any(one.text for spot in found.spots for one in spot.instructions):
            yield "Build with `-lineinfo` for source lines. It does not change the machine code."
        else:
            yield "The report lacks the compiled code. For lines, build with `-lineinfo` and leave `--import-sass` on."
    elif not text and not from_disk:
        yield "To show the source text, set `source_text: true`, or import with `--source-text`."
    elif not text and found.files:
        yield "The source text is not shown: the files have changed, or are neither where they were built nor here."
    elif not text:
        yield "The source text is not shown: the files on this disk may differ from those that were built."


def _excerpts(found: HotSpots) -> list[Excerpt]:
    """Each excerpt is a run of consecutive lines that the study holds."""
    hot = {(spot.file, spot.line): spot.pct for spot in found.spots}
    excerpts: list[Excerpt] = []
    for file, line, text in sorted(found.text):
        if not excerpts or (excerpts[-1].file, excerpts[-1].lines[-1].line) != (file, line - 1):
            excerpts.append(Excerpt(file, []))
        excerpts[-1].lines.append(SourceLine(line, text, hot.get((file, line)), (file, line) in hot))
    return excerpts


def _why_none(kernel: Diagnosis) -> str:
    profile, record = kernel.profile, kernel.record
    if record.hotspots:
        return f"No sample fell on this kernel. {_LONGER}"
    why = kernel.uncounted or profile.hints.get("hotspots") or _MISSING.get(profile.vendor or "", _ONLY_TIMES)
    return f"It starts at {record.source_location}. {why}" if record.source_location else why
