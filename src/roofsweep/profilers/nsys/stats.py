"""From the tables of `nsys stats` to profiles: the GPU trace has each launch, and a summary each kernel's total."""

import math
import re
import string
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.events import Events, Track
from roofsweep.model import Kernel, Launch, Profile, spell_shape
from roofsweep.profilers.content import open_text
from roofsweep.profilers.grouping import UNTIMED, IdleError, for_totals, mark_aborted, require_launches
from roofsweep.profilers.ncu.formats import numbers
from roofsweep.profilers.ncu.names import kernel_name
from roofsweep.profilers.nsys import timeline
from roofsweep.profilers.nsys.export import Launches, Setup
from roofsweep.profilers.nsys.kernels import Tally
from roofsweep.profilers.nsys.profiles import new_profile
from roofsweep.profilers.nsys.tables import Table, find_tables
from roofsweep.profilers.timestamps import LATEST_NS, attach
from roofsweep.profilers.transfers import link_of
from roofsweep.selection import Selection

# The fullest first.
KINDS = ("trace", "totals by shape", "totals", "totals with copies")

_NO_TABLE = (
    "it is output of `nsys stats` without a table of kernels. Import the report itself, or the output of "
    "`nsys stats -r cuda_gpu_trace` or `-r cuda_gpu_kern_sum`. If nsys skipped those, it recorded no kernel."
)
_DEVICE = re.compile(r"(.*?) ?\((\d+)\)")
_ELLIPSES = ("\u2026", "...")
# Some releases round a share down to a whole number.
_SHARE_SLACK_PCT = 1.1
_COARSEST_START_NS = 1000
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


@dataclass
class _Rows:
    """The cells that matter of one table. Numbers stay text until the table's decimal mark is known."""

    kind: str
    unit: str
    lines: list[int] = field(default_factory=list)
    times: list[str] = field(default_factory=list)
    rest: list[dict[str, str]] = field(default_factory=list)
    starts: list[str] = field(default_factory=list)
    start_unit: str = ""
    calls: list[str] = field(default_factory=list)
    bytes_unit: str = ""


def kind_of(table: Table) -> str | None:
    names = table.columns.keys()
    if {"duration", "grdx", "name"} <= names:
        return "trace"
    if "instances" not in names or not {"total time", "time"} & names:
        return None
    if "name" in names:
        return "totals by shape" if "gridxyz" in names else "totals"
    return "totals with copies" if {"category", "operation"} <= names else None


def read_stats(path: Path, selection: Selection) -> list[Profile]:
    """Tables of one kind are separate runs, and those of other kinds are the same runs again."""
    by_kind: dict[str, list[_Rows]] = defaultdict(list)
    try:
        with open_text(path) as text:
            for table in find_tables(path, text):
                if (kind := kind_of(table)) and (rows := _gather(path, table, kind)).times:
                    by_kind[kind].append(rows)
    except (OSError, EOFError, zlib.error) as error:
        raise ReportError(path, f"it cannot be read ({error}). Copy it again.") from error
    if not (runs := max((by_kind[kind] for kind in KINDS), key=len)):
        raise ReportError(path, _NO_TABLE)
    profiles: list[Profile] = []
    idle = []
    for number, rows in enumerate(runs, 1):
        try:
            own = _traced(path, rows, selection) if rows.kind == "trace" else [_summed(path, rows, selection)]
        except IdleError as error:
            idle.append(error)
            continue
        profiles += [replace(profile, workload=f"table{number}" if runs[1:] else None) for profile in own]
    if not profiles:
        raise idle[0]
    return profiles


def _gather(path: Path, table: Table, kind: str) -> _Rows:
    columns = dict(table.columns)
    time = next(columns[name] for name in ("duration", "total time", "time") if name in columns)
    wanted = "name operation category instances % avg gridxyz blockxyz grdx grdy grdz blkx blky blkz reg/trd device"
    wanted += " strm bytes srcmemkd dstmemkd"
    kept = {name: columns[name].position for name in wanted.split() if name in columns}
    rows = _Rows(kind, time.unit or "ns")
    rows.start_unit, rows.bytes_unit = (columns[name].unit if name in columns else "" for name in ("start", "bytes"))
    known: dict[tuple[str, ...], dict[str, str]] = {}
    for line, cells in table.rows:
        rest = tuple(cells[position] for position in kept.values())
        rows.rest.append(known.get(rest) or known.setdefault(rest, dict(zip(kept, rest, strict=True))))
        if not _name(rows.rest[-1]):
            cure = "If it is a row of totals, delete it; or else print the table again."
            raise ReportError(path, f"line {line} has no name. {cure}")
        rows.lines.append(line)
        rows.times.append(cells[time.position])
        if "start" in columns:
            rows.starts.append(cells[columns["start"].position])
        rows.calls.append(cells[columns["corrid"].position] if "corrid" in columns else "")
    return rows


class _Numbers:
    """Text is printed in its author's locale, and a spreadsheet saves a CSV in its own."""

    def __init__(self, path: Path, rows: _Rows) -> None:
        self._path, self._rows = path, rows
        unit, self.scale = numbers.base_unit(re.sub(r"sec$", "s", rows.unit))
        if unit != "ns":
            raise ReportError(path, f"its times are in '{rows.unit}', an unknown unit. Use `--timeunit nsec`.")
        fractions = (rest.get(name, "") for rest in rows.rest for name in ("%", "avg"))
        seen = numbers.evidence(chain(rows.times, fractions))
        if "." in seen and "," in seen:
            raise ReportError(path, f"it mixes decimal marks, in {seen['.']} and {seen[',']}. Print it again.")
        # Nanoseconds are whole, so a mark in them groups digits. nsys gives other units a fraction.
        grouping = None in seen and ("." in seen[None]) == (self.scale == 1)
        self.mark: numbers.Mark = "," if "," in seen or ("." not in seen and grouping) else "."

    def of(self, cells: Iterable[str]) -> list[float]:
        """One cell of each row. An empty one is UNTIMED."""
        values = []
        for line, cell in zip(self._rows.lines, cells, strict=True):
            value = float(cell) if cell.isdecimal() else numbers.parse(cell.rstrip("% "), self.mark)
            if value is None and cell not in ("", "None", "-"):
                raise ReportError(self._path, f"'{cell[:40]}' in line {line} is not a number. Print the table again.")
            values.append(UNTIMED if value is None else value)
        return values

    def times_ns(self) -> list[float]:
        return [round(time * self.scale, 3) for time in self.of(self._rows.times)]

    def starts_ns(self, times_ns: Sequence[float]) -> list[int]:
        """0 where the start or the end cannot be true, and everywhere if starts are too coarse to show the gaps."""
        unit, scale = numbers.base_unit(re.sub(r"sec$", "s", self._rows.start_unit or "ns"))
        cells = self._rows.starts
        if (
            unit != "ns"
            or not cells
            or scale * min(numbers.last_place(cell, self.mark) for cell in cells[:100]) > _COARSEST_START_NS
        ):
            return [0] * len(times_ns)
        return [
            round(start) if 1 <= (start := value * scale) < start + ns <= LATEST_NS else 0
            for value, ns in zip(self.of(cells), times_ns, strict=True)
        ]

    def bytes(self, cell: str) -> float:
        """nsys rounds a small copy to 0.000 MB, which tells no size."""
        amount = cell.rstrip(string.ascii_letters)
        unit = cell.removeprefix(amount).lower() or self._rows.bytes_unit
        size = numbers.parse(amount.strip(), self.mark) or math.nan
        return size * _BYTES.get(unit, math.nan) if 0 < size < math.inf else math.nan

    def new_profile(self) -> Profile:
        profile = new_profile()
        step_ns = self.scale * min(numbers.last_place(time, self.mark) for time in self._rows.times[:100])
        profile.resolution_ns = max(profile.resolution_ns, step_ns)
        if any(_name(rest).endswith(_ELLIPSES) for rest in self._rows.rest):
            profile.warnings.append(
                "nsys cut long names short in this text, so kernels whose names start alike count as one. "
                "`nsys stats --format csv` has whole names."
            )
        return profile


def _traced(path: Path, rows: _Rows, selection: Selection) -> list[Profile]:
    """Copies and fills have no grid. The table does not tell processes apart."""
    parsed = _Numbers(path, rows)
    times, order = parsed.times_ns(), list(range(len(rows.times)))
    if rows.starts:
        order.sort(key=parsed.of(rows.starts).__getitem__)
    events, starts = Events(), parsed.starts_ns(times)
    links = [link_of(_whole(cell)) for cell in rows.calls]
    by_device: dict[str, list[int]] = defaultdict(list)
    for position in order:
        if (rest := rows.rest[position])["grdx"][:1].isdecimal():
            by_device[rest.get("device", "")].append(position)
        elif starts[position] and (found := timeline.printed(_name(rest), rest.get("srcmemkd"), rest.get("dstmemkd"))):
            lane = timeline.stream_lane(_whole(rest.get("strm", "")))
            track = Track(found[0], "0", str(_device(rest.get("device", ""))[1]), lane)
            size = parsed.bytes(rest.get("bytes", ""))
            events.add(track, found[1], starts[position], round(times[position]), links[position], size)
    profiles: list[Profile] = []
    idle = [IdleError(path, "its trace holds copies and no kernel launches. Check that the program runs a kernel.")]
    for device, own in sorted(by_device.items(), key=lambda item: _device(item[0])[::-1]):
        distinct = {id(rows.rest[at]): rows.rest[at] for at in own}
        places = dict(zip(distinct, count(), strict=False))
        launches = Launches(
            list(map(_setup, distinct.values())),
            [places[id(rows.rest[at])] for at in own],
            [times[at] for at in own],
            [links[at] for at in own],
            [starts[at] for at in own],
        )
        placed = timeline.add_launches(events, "0", str(_device(device)[1]), launches)
        profile, tally = parsed.new_profile(), Tally()
        try:
            tally.add(path, launches, selection, placed)
        except IdleError as error:
            idle.append(error)
            continue
        profile.device, profile.rank = _device(device)[0] or None, len(profiles)
        tally.fill(profile)
        profiles.append(profile)
    if not profiles:
        raise idle[-1]
    attach(events, profiles)
    return profiles


def _setup(rest: dict[str, str]) -> Setup:
    grid, block = (_shape([rest.get(what + axis, "") for axis in "xyz"]) for what in ("grd", "blk"))
    return Setup(_name(rest), grid, block, _whole(rest.get("reg/trd", "")), stream=_whole(rest.get("strm", "")))


def _summed(path: Path, rows: _Rows, selection: Selection) -> Profile:
    parsed = _Numbers(path, rows)
    profile, times = parsed.new_profile(), parsed.times_ns()
    names, launches = [], []
    for rest, ns, instances in zip(rows.rest, times, parsed.of(rest["instances"] for rest in rows.rest), strict=True):
        if "KERNEL" in rest.get("category", "KERNEL").upper():
            grid, block = (spell_shape(_shape(rest.get(name, "").split())) for name in ("gridxyz", "blockxyz"))
            names.append(kernel_name(_name(rest)))
            launches.append(Launch(ns, grid, block, int(instances) if instances > 0 else None))
    kept = require_launches(path, names, launches, for_totals(selection, "A summary", profile.warnings))
    profile.kernels = [Kernel(name, [launches[at] for at in own]) for name, own in kept.positions.items()]
    profile.failed_launches = kept.failed
    shares = parsed.of(rest.get("%", "") for rest in rows.rest)
    longest, share = max(zip(times, shares, strict=True))
    if not kept.failed and 100 * longest > (share + _SHARE_SLACK_PCT) * sum(times):
        shown = share * sum(times) / longest
        mark_aborted([profile], f"its rows make up only {shown:.0f}% of the time. Import the whole table.")
    return profile


def _name(rest: dict[str, str]) -> str:
    return rest.get("name") or rest.get("operation", "")


def _shape(cells: Sequence[str]) -> tuple[int, ...] | None:
    digits = [re.sub(r"\D", "", re.sub(r"[.,]0{1,2}$", "", cell)) for cell in cells]
    return tuple(map(int, digits)) if digits and all(digits) else None


def _whole(cell: str) -> int | None:
    return int(cell) if cell.isdecimal() else (_shape([cell]) or [None])[0]


def _device(cell: str) -> tuple[str, int]:
    found = _DEVICE.fullmatch(cell)
    return (found[1], int(found[2])) if found else (cell, 0)
