"""From a kernel's launches to its record. Formulas are applied to each launch, or to means, as keeps them exact."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import mul
from statistics import median

from roofsweep.model import Kernel, Metric, MetricDefinition, Rate, Roof
from roofsweep.profilers.ncu.formulas import execution
from roofsweep.profilers.ncu.formulas.constants import constants, set_apart
from roofsweep.profilers.ncu.formulas.counters import Counters
from roofsweep.profilers.ncu.formulas.definitions import is_weighted_by_time
from roofsweep.profilers.ncu.formulas.memory import memory_chart
from roofsweep.profilers.ncu.formulas.opcodes import instruction_mix
from roofsweep.profilers.ncu.formulas.rates import launch_rates
from roofsweep.profilers.ncu.recording import Readings, RecordedLaunch, worth_showing
from roofsweep.signals import tail_pct


class _Series:
    """A quantity over the launches that have it, with their durations."""

    def __init__(self) -> None:
        self.values = array("d")
        self.durations = array("d")
        self.counts = array("Q")

    def add(self, value: float, duration_ns: float, launches: int = 1) -> None:
        self.counts.append(launches)
        self.values.append(value)
        self.durations.append(duration_ns)

    def mean(self, by_time: bool) -> float:
        if min(self.values) == max(self.values):
            return self.values[0]
        if by_time:
            return math.fsum(map(mul, self.values, self.durations)) / math.fsum(self.durations)
        return math.fsum(map(mul, self.values, self.counts)) / sum(self.counts)


class MeanRoofs:
    """Weighted by time, since a short launch measures its clocks badly. The longest one gives the basis and note."""

    def __init__(self) -> None:
        self._series: dict[str, _Series] = defaultdict(_Series)
        self._longest: dict[str, tuple[float, Roof]] = {}

    def add(self, rates: Iterable[Rate], duration_ns: float) -> None:
        for roof in (rate.roof for rate in rates if rate.roof):
            self._series[roof.quantity].add(roof.per_s, duration_ns)
            if roof.quantity not in self._longest or duration_ns > self._longest[roof.quantity][0]:
                self._longest[roof.quantity] = duration_ns, roof

    def combined(self) -> dict[str, Roof]:
        return {
            quantity: roof._replace(per_s=self._series[quantity].mean(by_time=True))
            for quantity, (_, roof) in self._longest.items()
        }


class _Rates:
    def __init__(self) -> None:
        self._series: dict[str, _Series] = defaultdict(_Series)
        self._fastest: dict[str, Rate] = {}
        self._roofs = MeanRoofs()
        self._total_ns = 0.0

    def add(self, rates: list[Rate], duration_ns: float) -> None:
        self._total_ns += duration_ns
        self._roofs.add(rates, duration_ns)
        for rate in rates:
            self._series[rate.quantity].add(rate.per_s, duration_ns)
            if rate.per_s > self._fastest.setdefault(rate.quantity, rate).per_s:
                self._fastest[rate.quantity] = rate

    def combined(self) -> list[Rate]:
        roofs, rates = self._roofs.combined(), []
        for quantity, rate in self._fastest.items():
            series = self._series[quantity]
            per_s = series.mean(by_time=True)
            if quantity.startswith("matrix_") and rate.basis == "derived":
                # A launch whose opcodes hold no matrix instruction has no such rate, and did none of that work.
                per_s *= sum(series.durations) / self._total_ns
            rates.append(rate._replace(per_s=per_s, roof=roofs.get(quantity)))
        return rates


def summarise(name: str, results: Sequence[RecordedLaunch], define: Callable[[str], MetricDefinition]) -> Kernel:
    numbers: dict[str, _Series] = defaultdict(_Series)
    stall_pcts: dict[str, _Series] = defaultdict(_Series)
    rates = _Rates()
    means = Readings()
    launches = sum(result.launch.launches or 1 for result in results)
    for result in results:
        readings, duration_ns, count = result.readings(), result.launch.duration_ns, result.launch.launches or 1
        if len(results) == 1:  # The usual case, and much the quicker.
            means.numbers = readings.numbers
        else:
            for metric, value in readings.numbers.items():
                numbers[metric].add(value, duration_ns, count)
        for reason, pct in execution.stall_pcts(readings).items():
            stall_pcts[reason].add(pct, duration_ns)
        counters = Counters(readings, duration_ns / count)
        rates.add(launch_rates(counters), duration_ns)
        _add_opcodes(means, counters, launches / count)
        means.texts, means.device = readings.texts | means.texts, readings.device

    kernel = Kernel(name, [result.launch for result in results], rates=rates.combined())
    kernel.metrics = [Metric(define(metric), value, value, value, value) for metric, value in means.numbers.items()]
    for metric, series in numbers.items():
        definition, values = define(metric), series.values
        means.numbers[metric] = mean = series.mean(is_weighted_by_time(definition))
        kernel.metrics.append(Metric(definition, mean, min(values), max(values), median(values)))
    if launches > len(results):  # A summary's means tell nothing of single launches.
        kernel.metrics = [Metric(metric.definition, metric.value) for metric in kernel.metrics]
    constants = means.texts | means.device
    kernel.metrics += [Metric(define(key), value) for key, value in constants.items() if key not in numbers]
    kernel.stalls = execution.stalls({reason: series.mean(by_time=True) for reason, series in stall_pcts.items()})
    longest = max(results, key=lambda result: result.launch.duration_ns)
    kernel.findings, kernel.source_location = worth_showing(longest.findings()), longest.source_location()
    _describe(kernel, means, launches)
    return kernel


def _add_opcodes(means: Readings, counters: Counters, launches: float) -> None:
    found = constants(counters)
    for metric, counts in counters.readings.opcodes.items():
        totals = means.opcodes.setdefault(metric, {})
        for opcode, count in (set_apart(counts, found.share) if found else counts).items():
            totals[opcode] = totals.get(opcode, 0.0) + count / launches


def _describe(kernel: Kernel, means: Readings, launches: int) -> None:
    counters = Counters(means, math.fsum(launch.duration_ns for launch in kernel.launches) / launches)
    instructions = next((rate.per_s * counters.seconds for rate in kernel.rates if rate.quantity == "inst"), None)
    kernel.signals = execution.signals(means, kernel.stalls, instructions)
    if kernel.signals.get("waves") and len({(one.grid, one.block) for one in kernel.launches}) == 1:
        kernel.signals["tail_pct"] = tail_pct(execution.exact_waves(kernel.signals))
    kernel.speed_of_light = execution.speed_of_light(kernel.signals, kernel.rates)
    kernel.units = execution.units(means)
    kernel.occupancy_limiter = execution.occupancy_limiter(means)
    kernel.instructions = instruction_mix(means)
    kernel.memory_blocks, kernel.memory_links = memory_chart(counters, kernel.signals, kernel.rates)
