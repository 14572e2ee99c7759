"""From a recording to its profiles, one for each process and device."""

import math
import re
from dataclasses import replace
from pathlib import Path

from roofsweep.errors import ReportError
from roofsweep.model import Basis, Kernel, Launch, Mode, Profile, Scalar, is_float_op
from roofsweep.names import bare_name, quantity_label
from roofsweep.profilers.grouping import UNTIMED, Kept, for_totals, keep_launches, mark_aborted, require_launches
from roofsweep.profilers.ncu.collecting.filters import launch_limit
from roofsweep.profilers.ncu.formats.container import Session
from roofsweep.profilers.ncu.formats.nvtx import ranges_of
from roofsweep.profilers.ncu.formulas.kernels import MeanRoofs, summarise
from roofsweep.profilers.ncu.formulas.rates import nominal_roofs
from roofsweep.profilers.ncu.names import ATTRIBUTE, DURATION
from roofsweep.profilers.ncu.recording import Readings, RecordedLaunch, Recording, duration_metrics
from roofsweep.selection import Selection
from roofsweep.units import some

# What ncu stores with every launch, whatever was asked for.
_NO_COUNTER = re.compile(
    r"gpu__time_duration|(device|launch|profiler|numa|nvlink|c2clink)__|sm(sp)?__maximum_warps|derived_(_pct_occ|temp)"
)
_FILTERS_LAUNCHES = re.compile(r"\s(-[kcs]|--kernel-(id|name|regex)|--launch-(skip|count)|--range-filter)\b")
_SYSTEM = {
    "multiprocessor_count": ("compute_units", 1),
    "total_memory": ("memory_bytes", 1),
    "l2_cache_size": ("l2_bytes", 1),
    "global_memory_bus_width": ("memory_bus_bits", 1),
    "clock_rate": ("clock_hz", 1000),
    "memory_clock_rate": ("memory_clock_hz", 1000),
    "max_shared_memory_per_multiprocessor": ("shared_bytes_a_compute_unit", 1),
    "ecc_enabled": ("ecc", 1),
}
_VERSIONS = {"CUDA Version": "cuda_version", "Display Driver Version": "driver_version"}
_SETTINGS = ("set", "section", "metrics", "nvtx-include", "nvtx-exclude")
_FIRST_BOOSTING_YEAR = 2026
_MOST_ERRORS_QUOTED = 3
_NEEDS_PACKAGE = (
    "Lines and instructions are read only from an .ncu-rep, with NVIDIA's package: `pip install ncu-report`. "
    "A CSV, a text export and `ncu --import` give each kernel's totals."
)


def build_profiles(path: Path, recording: Recording, selection: Selection, *, collected: bool = False) -> list[Profile]:
    """`collected` tells that the report is of a run of ours."""
    results = recording.results
    if results and not duration_metrics(recording.metric_names):
        raise ReportError(
            path,
            f"it holds no durations: its {len(results)} launches lack the metric {DURATION}. "
            f"Profile again with `--set roofline`, or add {DURATION} to `--metrics`.",
        )
    selection = _applicable(path, recording, selection, collected)
    parts: dict[tuple[Scalar | None, Scalar | None], list[RecordedLaunch]] = {}
    for result in results:
        parts.setdefault((result.process, result.device), []).append(result)
    stopped = _was_told_to_stop(recording.session, selection, collected)
    built = [(key, _profile(recording, part, selection, stopped)) for key, part in parts.items()]
    kept = [(key, profile) for key, profile in built if profile.kernels]
    if not kept:
        raise _nothing_left(path, results, selection)
    profiles = [profile for _, profile in kept]
    profiles[0].failed_launches += sum(profile.failed_launches for _, profile in built if not profile.kernels)
    for rank, profile in enumerate(profiles):
        profile.rank = rank
        if profile.failed_launches:
            profile.warnings.append(f"Launches left out because ncu could not measure them: {profile.failed_launches}.")
    if len({device for (_, device), _ in kept}) < len(kept):
        profiles[0].warnings.append(
            "Several processes used one device. In ncu's runs each is taken as a rank, not added to the rest."
        )
    if evidence := _early_end(recording):
        mark_aborted(profiles, evidence)
    return profiles


def _mode(recording: Recording) -> Mode:
    return "timing" if all(map(_NO_COUNTER.match, recording.metric_names)) else "counters"


def _applicable(path: Path, recording: Recording, selection: Selection, collected: bool) -> Selection:
    """As much of the selection as the file allows. What is left out is refused, or added to its warnings."""
    if recording.is_summary:
        selection = for_totals(selection, "A summary", recording.warnings)
    ranges = {each for result in recording.results for each in result.ranges}
    if selection.range and not ranges and recording.results:
        raise ReportError(
            path,
            f"it records no ranges, so none is named '{selection.range}'. "
            "Mark one in the program, and profile with `ncu --nvtx` and no summary, or leave `range` out.",
        )
    if not selection.skip_ranges:
        return selection
    if all(each.instance for each in ranges):
        if _FILTERS_LAUNCHES.search(recording.session.command or ""):
            recording.warnings.append(
                "ncu records a range only with a launch that it profiles, so `skip_ranges` did not count any range "
                "that has no selected kernel."
            )
        return selection
    problem = f"does not tell one range '{selection.range}' from the next"
    if not collected or _mode(recording) == "timing":
        cure = "Use the uncompressed .ncu-rep or Nsight Systems, or drop warm-up launches with `skip`."
        raise ReportError(path, f"it {problem}, so `skip_ranges` cannot be applied. {cure}")
    recording.warnings.append(f"The counters include the ranges that `skip_ranges` leaves out: the report {problem}.")
    return replace(selection, skip_ranges=0)


def _was_told_to_stop(session: Session, selection: Selection, collected: bool) -> bool:
    """Compressed reports, and those from before 2022.2, do not give their command line."""
    if session.command:
        return "--kernel-id" in session.command
    return collected and launch_limit(selection) is not None and not selection.range


def _early_end(recording: Recording) -> str | None:
    """A report keeps no messages, but a launch that ends the program is its last, with no duration."""
    if recording.errors:
        said = "; ".join(line[:200].rstrip(".") for line in list(dict.fromkeys(recording.errors))[:_MOST_ERRORS_QUOTED])
        return f"ncu said '{said}'. Fix that, and profile again."
    if math.isnan((last := recording.results[-1]).launch.duration_ns):
        return f"its last launch, of {bare_name(last.name)[:60]}, failed. Check the program under compute-sanitizer."
    return None


def _nothing_left(path: Path, results: list[RecordedLaunch], selection: Selection) -> ReportError:
    names, launches = [result.name for result in results], [result.launch for result in results]
    kept = kept_of(results, selection)
    if kept.failed and not kept.positions and not any(launch.duration_ns == 0 for launch in launches):
        return ReportError(
            path,
            f"every launch failed under the profiler, so its durations are all NaN ({kept.failed} launches). "
            "Check that the program runs cleanly, under compute-sanitizer too, and profile again.",
        )
    require_launches(path, names, _launches(results), selection, ranges=ranges_of(each.ranges for each in results))
    return ReportError(path, "no kernel matched: `kernels` leaves no launch of any one process. Lower skip.")


def kept_of(results: list[RecordedLaunch], selection: Selection, stopped: bool = False) -> Kept:
    names, ranges = [result.name for result in results], ranges_of(result.ranges for result in results)
    return keep_launches(names, _launches(results), selection, stopped=stopped, ranges=ranges)


def _launches(results: list[RecordedLaunch]) -> list[Launch]:
    """No launch is shorter than the step of ncu's timer, so one of 0 was not timed."""
    return [each.launch if each.launch.duration_ns else each.launch._replace(duration_ns=UNTIMED) for each in results]


def _profile(recording: Recording, results: list[RecordedLaunch], selection: Selection, stopped: bool) -> Profile:
    mode = _mode(recording)
    profile = Profile("ncu", [], mode, vendor="NVIDIA", resolution_ns=recording.resolution_ns)
    profile.warnings += recording.warnings
    kept = kept_of(results, selection, stopped)
    profile.failed_launches = kept.failed
    for name, positions in kept.positions.items():
        good = [results[position] for position in positions]
        if mode == "timing":
            profile.kernels.append(Kernel(name, [result.launch for result in good]))
        else:
            profile.kernels.append(summarise(name, good, recording.define))
            if recording.hot_spots:
                profile.kernels[-1].hotspots, profile.kernels[-1].sources = recording.hot_spots(good)
        profile.kernels[-1].unlimited = kept.unlimited.get(name)
        profile.kernels[-1].range_ns = kept.range_ns.get(name, {})
    if profile.kernels:
        _add_device(profile, results[0].readings())
        _add_session(profile, recording.session)
        _add_basis(profile, recording)
        profile.hints = _hints(profile) | _hot_spots_hint(profile, recording)
    return profile


def _add_basis(profile: Profile, recording: Recording) -> None:
    if len(metrics := duration_metrics(recording.metric_names)) > 1:
        profile.conditions["duration"] = "cycles over clock"
        profile.warnings.append(f"Its durations are derived, as {' over '.join(metrics)}, since it lacks {DURATION}.")
        for kernel in profile.kernels:
            _lower_basis(kernel, "derived", "over a duration derived from cycles and clock")
    for kernel in profile.kernels:
        if any(launch.launches != 1 for launch in kernel.launches):
            _lower_basis(kernel, "estimated", "from a summary's means, as if its launches were alike")


def _lower_basis(kernel: Kernel, basis: Basis, why: str) -> None:
    kernel.rates = [
        rate._replace(basis=basis, note="; ".join(filter(None, (rate.note, why))))
        if rate.basis in ("measured", "derived")
        else rate
        for rate in kernel.rates
    ]


def _add_device(profile: Profile, readings: Readings) -> None:
    major, minor = readings.attribute("compute_capability_major"), readings.attribute("compute_capability_minor")
    if major is not None and minor is not None:
        profile.architecture = f"sm_{major:.0f}{minor:.0f}"
    name = readings.device.get(f"{ATTRIBUTE}display_name")
    profile.device = str(name) if name else profile.architecture and f"NVIDIA {profile.architecture}"
    for attribute, (key, scale) in _SYSTEM.items():
        if (value := readings.attribute(attribute)) is not None:
            profile.system[key] = int(value * scale)
    roofs = MeanRoofs()
    for kernel in profile.kernels:
        roofs.add(kernel.rates, sum(launch.duration_ns for launch in kernel.launches))
    profile.roofs = list(({roof.quantity: roof for roof in nominal_roofs(readings)} | roofs.combined()).values())


def _add_session(profile: Profile, session: Session) -> None:
    profile.tool_version, profile.host = session.tool_version, session.host
    profile.started, profile.command = session.started, session.command
    profile.system |= session.system
    profile.system |= {key: session.versions[name] for name, key in _VERSIONS.items() if name in session.versions}
    if not session.command or not session.tool_version:
        return
    given: dict[str, list[str]] = {}
    for flag, value in re.findall(r"\s--([a-z-]+)[ =]\"?([^\s\"-][^\s\"]*)", session.command):
        given.setdefault(flag, []).append(value)
    boosts = session.tool_version >= str(_FIRST_BOOSTING_YEAR)
    defaults = {"clock-control": "boost" if boosts else "base", "cache-control": "all", "replay-mode": "kernel"}
    profile.conditions = {flag.replace("-", "_"): given.get(flag, [value])[0] for flag, value in defaults.items()}
    profile.settings = {flag.replace("-", "_"): ",".join(given[flag]) for flag in _SETTINGS if flag in given}


def _hints(profile: Profile) -> dict[str, str]:
    kernels = profile.kernels
    rates = [rate for kernel in kernels for rate in kernel.rates]
    quantities = {rate.quantity for rate in rates}
    hints = {}
    if not any(map(is_float_op, quantities)):
        hints["roofline"] = "Profile with `ncu --set roofline`: this report does not count floating-point work."
    elif lacking := [quantity_label(name) for name in ("fp16", "l1", "l2") if name not in quantities]:
        hints["roofline"] = f"Profile with `ncu --set roofline` to add {some(lacking)}."
    if quantities - {roof.quantity for roof in profile.roofs}:
        hints["roofs"] = "Profile with `ncu --set roofline`, which records the peaks, or declare `roofs`."
    if not any("compute_pct" in kernel.signals for kernel in kernels):
        hints["speed_of_light"] = _add_sections("SpeedOfLight")
    if not any(link.requests is not None for kernel in kernels for link in kernel.memory_links):
        hints["memory"] = _add_sections("MemoryWorkloadAnalysis_Chart", "MemoryWorkloadAnalysis_Tables")
    if not any(kernel.instructions for kernel in kernels):
        hints["instructions"] = (
            f"{_add_sections('InstructionStats')} A CSV keeps the opcodes only with `--print-metric-instances details`."
        )
    if not any(kernel.stalls and "occupancy_pct" in kernel.signals for kernel in kernels):
        hints["execution"] = _add_sections("Occupancy", "WarpStateStats")
    if profile.mode == "timing":
        hints["metrics"] = "This report holds durations alone. Profile with `ncu --set roofline` or `--set full`."
    return hints


def _hot_spots_hint(profile: Profile, recording: Recording) -> dict[str, str]:
    if not recording.hot_spots:
        return {"hotspots": _NEEDS_PACKAGE}
    is_lacking = not all(kernel.hotspots for kernel in profile.kernels)
    return {"hotspots": _add_sections("SourceCounters")} if is_lacking else {}


def _add_sections(*sections: str) -> str:
    return f"Profile with `ncu --set full`, or add `{' '.join(f'--section {section}' for section in sections)}`."
