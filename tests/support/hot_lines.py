"""Hot spots with invented samples: as records, and in reports around code that nvcc really compiled."""

import subprocess

from roofsweep.model import Kernel, Launch, Profile
from roofsweep.profilers.hotspots import Sampled, gather
from roofsweep.store.fill.source_text import settle
from tests.support import ncu_reports
from tests.support.needs import program

STALLED = "smsp__pcsamp_warps_issue_stalled_"


def sampled(text, lines, duration_ns=1e6, path="/home/me/k.cu", keeps_text=False):
    """A counter run of `scale`. `lines` maps a number to its samples, opcodes and excess passes. `text` may be None."""
    instructions = [
        Sampled(
            256 * line + 16 * at, 0 if at else samples, {"excess_passes": 0 if at else passes}, {}, opcode, path, line
        )
        for line, (samples, opcodes, passes) in lines.items()
        for at, opcode in enumerate(opcodes.split())
    ]
    samples, passes = (sum(line[at] for line in lines.values()) for at in (0, 2))
    kernel = Kernel("scale", [Launch(duration_ns)], sources={path: text} if text else {})
    kernel.hotspots = gather(instructions, samples, {"excess_passes": passes}, 1)
    profile = Profile("ncu", [kernel], device="Test GPU", vendor="NVIDIA")
    settle([profile], keeps_text)
    return profile


def compiled(source, *flags):
    cubin = source.with_suffix(".cubin")
    subprocess.run([program("nvcc"), "-cubin", "-arch=sm_80", *flags, source, "-o", cubin], check=True)
    return cubin.read_bytes()


def listing(code, scratch):
    """The instructions of its kernel `scale`, by address, as NVIDIA's package gives them."""
    import ncu_report

    report = ncu_report.load_report(str(ncu_reports.write_report(scratch, [launch(code, {})])))
    action = report.range_by_idx(0).action_by_idx(0)
    texts = {at: action.sass_by_pc(at) for at in range(ncu_reports.CODE_START, ncu_reports.CODE_START + 2048, 16)}
    return {at: text for at, text in texts.items() if text.strip() not in ("", "N/A") and "NOP" not in text}


def launch(code, stalls, metrics=None, **fields):
    """`stalls` has each reason's samples by address."""
    counts = {at: sum(own.get(at, 0) for own in stalls.values()) for own in stalls.values() for at in own}
    sampling = {STALLED + reason: own for reason, own in stalls.items()}
    sampling |= {"smsp__pcsamp_sample_count": counts} if counts else {}
    start = {"launch__function_pcs": {0: ncu_reports.CODE_START}}
    return ncu_reports.Launch(
        metrics=ncu_reports.roofline_metrics() | start | sampling | (metrics or {}), code=code, **fields
    )
