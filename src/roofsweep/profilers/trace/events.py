"""What is kept of a trace: its kernels, and enough of the host's events to tell where each was launched.

Events are kept in columns, and equal values once, because a trace can hold millions.
"""

import math
import re
import sys
from array import array
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from roofsweep.errors import ReportError
from roofsweep.events import Events, Label
from roofsweep.model import spell_shape
from roofsweep.profilers.ranges import Stretch
from roofsweep.profilers.trace import matmul
from roofsweep.profilers.trace.fields import NONE, Thread, identifier, number, thread_of
from roofsweep.profilers.trace.recorder import Recorder
from roofsweep.profilers.trace.stream import BROKEN, Event, TraceFile

_OPERATOR_CATEGORIES = {"cpu_op", "operator"}
_CALL_CATEGORIES = {"cuda_runtime", "cuda_driver", "runtime", "xpu_runtime", "xpu_driver"}
_RANGE_CATEGORIES = {"user_annotation", "range"}
_BACKWARD = re.compile(r"^autograd::engine::|Backward\d*$|AccumulateGrad$")
_GRID_IN_THREADS = {"hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"}
_LONGEST_US = 1e15

Dimensions = tuple[int, ...]
T = TypeVar("T")


class Setup(NamedTuple):
    """How a kernel was launched."""

    grid: Dimensions | None
    block: Dimensions | None
    registers: float | None
    shared_bytes: float | None
    blocks_per_unit: float | None
    warps_per_unit: float | None
    occupancy_pct: float | None
    theoretical_occupancy_pct: float | None


class Operator(NamedTuple):
    name: str
    product: matmul.Product | None


class _Call(NamedTuple):
    """A runtime or driver call, without what is unique to it."""

    thread: Thread
    grid_in_threads: bool
    setup: Setup


class Trace:
    """The launches, in the file's order: position i of each public column describes the same one.

    `untimed` counts the other launches by name and device. They have no trustworthy place in the order.
    `broken_kernels` are those whose events are not valid JSON. With `on_cpu`, top-level operators are the launches.
    `events` is None if the trace has no true timestamps, or if it is read without `with_events`.
    """

    def __init__(self, path: Path, on_cpu: bool = False, with_events: bool = True) -> None:
        self.path = path
        self.names: list[str] = []
        self.devices: list[int | None] = []
        self.setups: list[Setup] = []
        self.starts = array("d")
        self.durations_ns = array("d")
        self.untimed: Counter[tuple[str, int | None]] = Counter()
        self.device_name: str | None = None
        self.broken_kernels = 0
        self.unusable_ranges = 0
        self.ranges: list[tuple[str, Stretch]] = []
        self._begun: dict[Thread, list[Event]] = defaultdict(list)
        self._threads: list[Thread] = []
        self._correlations = array("q")
        self._external_ids = array("q")
        self._calls: list[_Call] = []
        self._call_starts = array("d")
        self._call_correlations = array("q")
        self._operators: list[Operator] = []
        self._operator_starts = array("d")
        self._operator_ends = array("d")
        self._operator_ids = array("q")
        self._operators_by_thread: dict[Thread, array[int]] = defaultdict(lambda: array("q"))
        self._shared: dict[Any, Any] = {}
        self._recorder = Recorder() if with_events else None

        self.file = TraceFile(path)
        for event in self.file.events():
            self._add(event)
        for begun in self._begun.values():
            while begun:  # a range that was never closed lasts to the end
                self._end(begun.pop(), None)
        stand_ins = self._add_top_level_operators() if on_cpu else {}
        self._launch_calls = calls = _lookup(self._correlations, self._call_correlations)
        self._complete_setups(calls)
        parents = array("q", stand_ins) if on_cpu else self._parents(calls)
        self._launch_parents = parents
        self.operators = [None if parent == NONE else self._operators[parent].name for parent in parents]
        self.products = self._products(parents)
        if on_cpu:
            combined = map(matmul.combined, stand_ins.values())
            self.products = {position: product for position, product in enumerate(combined) if product}
        self.events, self.event_positions = self._recorded()

    def origins(self) -> tuple[list[Stretch | None], int]:
        """When and on which thread each launch was made, and how many of those are estimates."""
        if not self._calls:
            middles = (start + ns / 2000 for start, ns in zip(self.starts, self.durations_ns, strict=True))
            return [Stretch(at, at, thread) for at, thread in zip(middles, self._threads, strict=True)], 0
        lost = self._launch_calls.count(NONE)
        in_order = sorted(range(len(self._calls)), key=self._call_correlations.__getitem__) if lost else []
        threads = {at: thread for thread, own in self._operators_by_thread.items() for at in own} if lost else {}
        origins: list[Stretch | None] = []
        estimated = 0
        for position, (call, parent) in enumerate(zip(self._launch_calls, self._launch_parents, strict=True)):
            if call != NONE:
                origins.append(Stretch(at := self._call_starts[call], at, self._calls[call].thread))
            elif parent != NONE:
                origins.append(Stretch(at := self._operator_starts[parent], at, threads[parent]))
            else:
                origins.append(self._latest_origin(position, in_order))
                estimated += 1
        return origins, estimated

    def _latest_origin(self, position: int, calls: list[int]) -> Stretch | None:
        """Calls are numbered in order, so a lost one came before the next, and before its kernel began."""
        following = bisect(calls, self._correlations[position], key=self._call_correlations.__getitem__)
        if following == 0:
            return None  # it was made before the trace began
        at = min([self.starts[position], *(self._call_starts[call] for call in calls[following : following + 1])])
        return Stretch(at, at, self._calls[calls[following - 1]].thread)

    def owners(self) -> dict[object, Thread | None]:
        """The threads whose ranges and launches belong to another, or to all.

        Autograd launches from threads of its own while the thread that called `backward` waits. A trace with no calls
        may put its ranges on a track apart from its kernels.
        """
        if not self._calls and not self._operators:
            return dict.fromkeys({own.thread for _, own in self.ranges} - set(self._threads))
        by_thread = self._operators_by_thread
        workers = [
            (pid, tid)
            for (pid, tid), own in by_thread.items()
            if pid != tid and any(map(_BACKWARD.search, {self._operators[at].name for at in own}))
        ]
        callers = sorted(by_thread.keys() - workers, key=lambda thread: (len(by_thread[thread]), thread))
        busiest = {thread[0]: thread for thread in callers}
        return {worker: busiest.get(worker[0], worker) for worker in workers}

    def _recorded(self) -> tuple[Events | None, Sequence[int]]:
        if not self._recorder:
            return None, ()
        labels = map(cache(_label), self.names, self.setups)
        events = self._recorder.finish(self.file.header, zip(labels, self.durations_ns, strict=True))
        return events, self._recorder.launches

    def _add(self, event: Event) -> None:
        category = _category(event)
        args = event.get("args")
        if not isinstance(args, dict):
            args = {}
        if category == "kernel" and BROKEN in event:
            self.broken_kernels += 1
        elif category == "kernel":
            self._add_kernel(event, args)
        elif category in _RANGE_CATEGORIES:
            self._add_range(event, number(event.get("dur")))
            if self._recorder:
                self._recorder.add_range(event)
        elif event.get("ph") in ("B", "E"):
            self._begin_or_end(event)
        elif category in _CALL_CATEGORIES:
            self._calls.append(
                self._once(_Call(thread_of(event), str(event.get("name")) in _GRID_IN_THREADS, _setup(args)))
            )
            self._call_starts.append(number(event.get("ts")) or 0.0)
            self._call_correlations.append(identifier(args.get("correlation")))
            if self._recorder:
                self._recorder.add_call(event, args)
        elif category in _OPERATOR_CATEGORIES:
            self._add_operator(event, args)
        elif event.get("ph") == "M" and event.get("name") == "device_name" and args.get("name"):
            self.device_name = str(args["name"])
        elif self._recorder:
            self._recorder.add_other(category, event, args)

    def _add_kernel(self, event: Event, args: dict[str, Any]) -> None:
        name = _kernel_name(self.path, event)
        device = None if (named := identifier(args.get("device"))) == NONE else named
        if (duration_ns := _duration_ns(event)) is None:
            self.untimed[name, device] += 1
            return
        start = number(event.get("ts"))
        start = start if start is not None else self.starts[-1] if self.starts else 0.0
        self._add_launch(name, device, thread_of(event), start, duration_ns, args)
        if self._recorder:
            self._recorder.add_kernel(event, args)

    def _add_launch(
        self, name: str, device: int | None, thread: Thread, start: float, duration_ns: float, args: dict[str, Any]
    ) -> None:
        self.names.append(sys.intern(name))
        self.devices.append(device)
        self._threads.append(self._once(thread))
        self.setups.append(self._once(_setup(args)))
        self.starts.append(start)
        self.durations_ns.append(duration_ns)
        self._correlations.append(identifier(args.get("correlation")))
        self._external_ids.append(identifier(args.get("External id", args.get("external id"))))

    def _add_operator(self, event: Event, args: dict[str, Any]) -> None:
        name, start = str(event.get("name")), number(event.get("ts")) or 0.0
        self._operators_by_thread[thread_of(event)].append(len(self._operators))
        self._operators.append(self._once(Operator(name, matmul.product(name, args))))
        self._operator_starts.append(start)
        length = number(event.get("dur")) or 0.0
        self._operator_ends.append(start + (length if 0 < length < _LONGEST_US else 0.0))
        self._operator_ids.append(identifier(args.get("External id")))
        # Until 2022 annotations were written as operators, whose own names have a namespace.
        is_range = "::" not in name and ("#" in name or (_category(event) == "operator" and not _BACKWARD.search(name)))
        if is_range:
            self._add_range(event, number(event.get("dur")))
        if self._recorder:
            self._recorder.add_operator(event, args, is_range)

    def _add_range(self, event: Event, length: float | None) -> None:
        name, start = event.get("name"), number(event.get("ts"))
        if not isinstance(name, str) or not name or start is None or length is None or length < 0:
            self.unusable_ranges += 1
        else:
            self.ranges.append((sys.intern(name), Stretch(start, start + length, self._once(thread_of(event)))))

    def _begin_or_end(self, event: Event) -> None:
        """An end closes its thread's last begin, and need not repeat its name or category."""
        begun = self._begun[thread_of(event)]
        if event["ph"] == "B":
            begun.append(event)
        elif begun:
            self._end(begun.pop(), event)

    def _end(self, begin: Event, ending: Event | None) -> None:
        if _category(begin | {"ph": "X"}) in _RANGE_CATEGORIES:
            start, end = number(begin.get("ts")), number(ending.get("ts")) if ending else math.inf
            self._add_range(begin, None if start is None or end is None else end - start)
            if self._recorder:
                self._recorder.add_begun_range(begin, ending)

    def _add_top_level_operators(self) -> dict[int, list[matmul.Product]]:
        """Adds each as a launch, and returns them with the products that they hold."""
        starts, ends = self._operator_starts, self._operator_ends
        found: dict[int, list[matmul.Product]] = {}
        for thread, operators in self._operators_by_thread.items():
            top, counted_until = NONE, -math.inf
            for at in sorted(operators, key=lambda at: (starts[at], -ends[at])):
                name, product = self._operators[at]
                if top == NONE or starts[at] >= ends[top]:
                    top, found[at] = at, []
                    self._add_launch(name, None, thread, starts[at], round((ends[at] - starts[at]) * 1000), {})
                    if self._recorder:
                        self._recorder.promote_operator(at)
                if product and starts[at] >= counted_until:
                    found[top].append(product)
                    counted_until = ends[at]
        return found

    def _once(self, value: T) -> T:
        kept: T = self._shared.setdefault(value, value)
        return kept

    def _complete_setups(self, calls: "array[int]") -> None:
        """ROCm leaves the launch shape or the shared memory on the call, and one call counts its grid in threads."""
        for position, index in enumerate(calls):
            if index == NONE:
                continue
            own, call = self.setups[position], self._calls[index]
            setup = Setup._make(theirs if ours is None else ours for ours, theirs in zip(own, call.setup, strict=True))
            if call.grid_in_threads and setup.grid and setup.block:
                blocks = (math.ceil(threads / size) for threads, size in zip(setup.grid, setup.block, strict=True))
                setup = setup._replace(grid=tuple(blocks))
            self.setups[position] = self._once(setup)

    def _parents(self, calls: "array[int]") -> "array[int]":
        """Each launch's operator: the innermost around its call or, if the call was not recorded, by `External id`."""
        around = array("q", [NONE]) * len(self._calls)
        for call, operator in self._enclosing_operators():
            around[call] = operator
        parents = _lookup(self._external_ids, self._operator_ids)
        for position, call in enumerate(calls):
            if call != NONE:
                parents[position] = around[call]
            elif self._external_ids[position] == self._correlations[position]:
                # In 2022 and 2023 the id only repeats the correlation, and would hit an unrelated operator.
                parents[position] = NONE
        return parents

    def _enclosing_operators(self) -> Iterator[tuple[int, int]]:
        starts, ends = self._operator_starts, self._operator_ends
        calls_by_thread: dict[Thread, array[int]] = defaultdict(lambda: array("q"))
        for index, call in enumerate(self._calls):
            calls_by_thread[call.thread].append(index)
        for thread, calls in calls_by_thread.items():
            waiting = sorted(self._operators_by_thread[thread], key=lambda at: (-starts[at], ends[at], -at))
            entered: list[int] = []
            for index in sorted(calls, key=self._call_starts.__getitem__):
                now = self._call_starts[index]
                while waiting and starts[waiting[-1]] <= now:
                    entered.append(waiting.pop())
                while entered and ends[entered[-1]] <= now:
                    entered.pop()
                if entered:
                    yield index, entered[-1]

    def _products(self, parents: "array[int]") -> dict[int, matmul.Product]:
        """The modelled work, by the position of the launch that did it."""
        launched: dict[int, list[int]] = defaultdict(list)
        for position, parent in enumerate(parents):
            if parent != NONE and self._operators[parent].product:
                launched[parent].append(position)
        products = {}
        for parent, positions in launched.items():
            chosen = matmul.multiplying_kernel([self.names[position] for position in positions])
            if chosen is not None and (product := self._operators[parent].product):
                products[positions[chosen]] = product
        return products


def _category(event: Event) -> str:
    """The category of a complete event, in lower case because 2021 traces capitalise it. Empty for other events."""
    name = event.get("cat")
    if event.get("ph") != "X" or not isinstance(name, str):
        return ""
    name = name.strip().lower()
    return "kernel" if "," in name and "kernel" in name.replace(" ", "").split(",") else name


def _kernel_name(path: Path, event: Event) -> str:
    name = event.get("name")
    if not isinstance(name, str) or not name.strip():
        raise ReportError(path, f'the kernel event at ts {event.get("ts")} has no "name". Give every kernel one.')
    return name


def _duration_ns(event: Event) -> float | None:
    """`dur` is in microseconds whatever `displayTimeUnit` says. None if the launch was not timed."""
    microseconds = number(event.get("dur"))
    if microseconds is None or not 0 <= microseconds < _LONGEST_US:
        return None
    # A tracer that lost a launch's timestamps writes zeros. A launch below the timer's step still has a start.
    if microseconds == 0 and number(event.get("ts")) == 0:
        return None
    return round(microseconds * 1000, 3)


def _lookup(wanted: "array[int]", identifiers: "array[int]") -> "array[int]":
    """Where each of `wanted` stands in `identifiers`."""
    index = {own: at for at, own in enumerate(identifiers) if own != NONE}
    return array("q", (index.get(one, NONE) for one in wanted))


def _setup(args: dict[str, Any]) -> Setup:
    def figure(key: str) -> float | None:
        return number(args[key]) if key in args else None

    return Setup(
        _dimensions(args.get("grid")),
        _dimensions(args.get("block")),
        figure("registers per thread"),
        figure("shared memory"),
        figure("blocks per SM"),
        figure("warps per SM"),
        # The estimate reads 0 where it failed, as with 64 KiB or more of shared memory in 2022 and 2023.
        figure("est. achieved occupancy %") or None,
        figure("theoretical occupancy %") or None,
    )


def _label(name: str, setup: Setup) -> Label:
    figures = {"registers per thread": setup.registers, "shared memory": setup.shared_bytes}
    given = {"grid": spell_shape(setup.grid), "block": spell_shape(setup.block)}
    counts = {key: int(value) for key, value in figures.items() if value is not None and 0 <= value < 2**53}
    return Label(name, (*((key, value) for key, value in given.items() if value), *counts.items()))


def _dimensions(value: Any) -> Dimensions | None:
    if value is None:
        return None
    lengths = [identifier(length) for length in (value if isinstance(value, list) else [value])]
    return (*lengths, 1, 1)[:3] if 1 <= len(lengths) <= 3 and min(lengths) > 0 else None
