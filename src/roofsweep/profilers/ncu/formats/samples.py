"""Samples and waste by address, as the `ncu_report` package hands them out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from roofsweep.model import Cost, HotSpots
from roofsweep.profilers.hotspots import MOST_FOR_A_COST, MOST_SPOTS, Sampled, gather

NO_TEXT = ("", "???", "N/A")

_COUNT = "smsp__pcsamp_sample_count"
_REASON = "smsp__pcsamp_warps_issue_stalled_"
# The second of each is the name before 2021.
_WASTE: dict[Cost, tuple[str, ...]] = {
    "excess_passes": ("memory_l1_wavefronts_shared", "memory_l1_sectors_shared"),
    "excess_sectors": ("memory_l2_theoretical_sectors_global", "memory_l2_sectors_global"),
}
_WAITS: dict[Cost, tuple[str, ...]] = {"memory_stalls": ("long_scoreboard", "lg_throttle"), "barriers": ("barrier",)}
_KINDS: dict[Cost, re.Pattern[str]] = {
    "fp64": re.compile(r"D(ADD|FMA|MUL|SETP|MNMX)\b|\w+\.(\w+\.)*F64\b"),
    "divisions": re.compile(r"FCHK\b|MUFU\.RCP|I2F\b.*\.RP\b"),
    "special": re.compile(r"MUFU\b"),
    "atomics": re.compile(r"(ATOM[GS]?|REDG?)\b"),
    "spills": re.compile(r"(LDL|STL)\b"),
}
_ADDRESS = re.compile(r"(?:`\(\.L\w+\) )?\b0x([0-9a-f]{9,})\b")
_CALL = re.compile(r"\bCALL\.REL\S* \+(0x[0-9a-f]+)")
_INSTRUCTION_BYTES = 16
_OCTAL = re.compile(rb"/3[0-3][0-7]/2[0-7]{2}|/3[45][0-7](?:/2[0-7]{2}){2}")
_LARGEST_KERNEL = 2**26
# A short launch has few samples, so further ones are added to it.
_ENOUGH_SAMPLES, _MOST_LAUNCHES = 2000, 20


class _Launch:
    """All its addresses are offsets from the kernel's start."""

    def __init__(self, action: Any, start: int, size: int) -> None:
        self.action, self.start, self.size = action, start, size
        names = (name for name in action.metric_names() if name.startswith(_REASON))
        self._reasons = [name for name in names if not name.endswith("_not_issued")]
        self.is_sampled = bool(self._reasons) or action.metric_by_name(_COUNT) is not None
        self.samples = self._by_offset(_COUNT)
        if not self.samples:  # 2020.x has the reasons alone.
            for name in self._reasons:
                self.samples.update(self._by_offset(name))

    def waste(self) -> Iterator[tuple[Cost, Counter[int]]]:
        for cost, names in _WASTE.items():
            for name in names:
                if self.action.metric_by_name(name) and self.action.metric_by_name(f"{name}_ideal"):
                    yield cost, self._by_offset(name) - self._by_offset(f"{name}_ideal")
                    break

    def stalls(self) -> Iterator[tuple[str, Counter[int]]]:
        for name in self._reasons:
            if (reason := name.removeprefix(_REASON)) != "selected":
                yield reason.replace("no_instructions", "no_instruction"), self._by_offset(name)

    def text(self, offset: int) -> str | None:
        """A branch's target becomes an offset too."""

        def relative(found: re.Match[str]) -> str:
            target = int(found[1], 16) - self.start
            return f"+{target:#x}" if 0 <= target < _LARGEST_KERNEL else found[0]

        text = " ".join(self.action.sass_by_pc(self.start + offset).split())
        return None if text in NO_TEXT else _ADDRESS.sub(relative, text)

    def place(self, offset: int) -> tuple[str | None, int | None]:
        found = self.action.source_info(self.start + offset)
        return (path_of(found.file_name()), found.line()) if found and found.line() else (None, None)

    def routines(self) -> dict[int, Counter[int]]:
        """Where each of the compiler's own routines starts, with how often each instruction called it.

        Such as the slow path of a division. It follows the kernel, and so gets the line of its closing brace.
        """
        executed = self._by_offset("inst_executed")
        found: dict[int, Counter[int]] = defaultdict(Counter)
        if executed and "RET" in (self.text(max(executed)) or ""):
            for offset, times in executed.items():
                if call := _CALL.search(self.text(offset) or ""):
                    found[int(call[1], 16)][offset] = times
        return {at: calls for at, calls in found.items() if self.place(at) == self.place(at - _INSTRUCTION_BYTES)}

    def _by_offset(self, name: str) -> Counter[int]:
        """Each metric has its own addresses."""
        metric = self.action.metric_by_name(name)
        if metric is None or not metric.has_correlation_ids() or not metric.as_double() > 0:
            return Counter()
        address, value = metric.correlation_ids().as_uint64, metric.as_uint64
        return Counter({address(at) - self.start: n for at in range(metric.num_instances()) if (n := value(at))})


def hot_spots(actions: Iterable[Any]) -> tuple[HotSpots | None, dict[str, str]]:
    """One kernel's hot spots, and the text of its files that the report holds. `actions` come longest first."""
    launches = list(_pooled(actions))
    if not launches:
        return None, {}
    first, samples = launches[0], Counter[int]()
    waste: dict[Cost, Counter[int]] = defaultdict(Counter)
    for launch in launches:
        samples.update(launch.samples)
        for cost, amounts in launch.waste():
            waste[cost].update(amounts)
    if not first.is_sampled and not waste:
        return None, {}
    offsets = {offset for offset, _ in samples.most_common(MOST_SPOTS)}
    offsets.update(offset for amounts in waste.values() for offset, _ in amounts.most_common(MOST_FOR_A_COST))
    has_lines = any(first.place(offset)[0] for offset in (0, *offsets))
    found = {
        offset: Sampled(
            offset,
            samples[offset] if first.is_sampled else None,
            {cost: amounts[offset] / len(launches) for cost, amounts in waste.items()},
            {},
            first.text(offset),
            *first.place(offset),
        )
        for offset in (offsets.union(samples, *waste.values()) if has_lines else offsets)
    }
    for reason, counts in (each for launch in launches for each in launch.stalls()):
        for offset in counts.keys() & found.keys():
            found[offset].stalls[reason] = found[offset].stalls.get(reason, 0) + counts[offset]
    costs = {cost: amounts.total() / len(launches) for cost, amounts in waste.items()}
    if has_lines:
        costs |= _add_sampled_costs(found.values())
        _charge_callers(first, found)
    spots = gather(list(found.values()), samples.total() if first.is_sampled else None, costs, len(launches))
    texts = {path_of(name): text for name, text in first.action.source_files().items()} if spots.files else {}
    return spots, {
        path: _encoded(texts[path]).decode(errors="replace") for path, _ in spots.files.values() if texts.get(path)
    }


def path_of(name: str) -> str:
    """nvcc spells each byte beyond ASCII in octal after a backslash, which the package turns into a slash."""
    plain = _OCTAL.sub(lambda found: bytes(int(byte, 8) for byte in found[0].split(b"/")[1:]), _encoded(name))
    return plain.decode(errors="replace")


def _encoded(text: str) -> bytes:
    """The package hands out what is not UTF-8 as surrogates, which can be neither stored nor printed."""
    return text.encode(errors="surrogateescape")


def _pooled(actions: Iterable[Any]) -> Iterator[_Launch]:
    """Kernels of one name may differ in their code, so only launches with equally many instructions are added."""
    size, samples = 0, 0
    for _, action in zip(range(_MOST_LAUNCHES), actions, strict=False):
        if extent := _extent(action):
            if size in (0, extent[1]):
                yield (launch := _Launch(action, *extent))
                size, samples = launch.size, samples + launch.samples.total()
                if samples >= _ENOUGH_SAMPLES or not launch.is_sampled:
                    return
        elif not size:
            return


def _extent(action: Any) -> tuple[int, int] | None:
    """A kernel's first address, and how many instructions it has. Only a report with counts by address tells."""
    counts = (action.metric_by_name(name) for name in ("inst_executed", _COUNT, f"{_REASON}selected"))
    metric = next((one for one in counts if one and one.has_correlation_ids() and one.num_instances()), None)
    if metric is None:
        return None
    size = metric.num_instances() if metric.name() == "inst_executed" else 1
    if (entry := action.metric_by_name("launch__function_pcs")) and entry.num_instances():
        return entry.as_uint64(0), size
    return min(map(metric.correlation_ids().as_uint64, range(metric.num_instances()))), size


def _add_sampled_costs(instructions: Iterable[Sampled]) -> dict[Cost, float]:
    """Adds to each instruction the costs that its samples show, and returns their totals."""
    totals: dict[Cost, float] = defaultdict(float)
    for one in instructions:
        own = {cost: sum(one.stalls.get(reason, 0) for reason in reasons) for cost, reasons in _WAITS.items()}
        own |= {cost: one.samples or 0 for cost, pattern in _KINDS.items() if pattern.match(one.opcode)}
        for cost, amount in own.items():
            one.costs[cost] = amount
            totals[cost] += amount
    return totals


def _charge_callers(launch: _Launch, found: dict[int, Sampled]) -> None:
    """Advice then names the line that divides. The samples stay where ncu's own source page has them."""
    routines = launch.routines()
    for one in list(found.values()):
        start = max((at for at in routines if at <= one.offset), default=None)
        if start is None or launch.place(start) != (one.path, one.line):
            continue
        moved = {cost: one.costs.pop(cost) for cost in _KINDS if cost in one.costs}
        for offset, times in routines[start].items() if moved else ():
            caller = found.setdefault(offset, Sampled(offset, 0, {}, {}, launch.text(offset), *launch.place(offset)))
            for cost, amount in moved.items():
                caller.costs[cost] = caller.costs.get(cost, 0) + amount * times / routines[start].total()
