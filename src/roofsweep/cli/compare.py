import math
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from roofsweep.cli import options

if TYPE_CHECKING:
    from pandas import DataFrame

    from roofsweep.analysis.compare.changes import Comparison
    from roofsweep.analysis.compare.differences import Differences
    from roofsweep.report.text.blocks import Block
    from roofsweep.store.fill.previous import Edit
    from roofsweep.store.read import Study
    from roofsweep.views.overview import GateSummary


def fraction(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise click.BadParameter(f"'{text}' is not a percentage. Write it as 5%.")
    return value / 100


@click.command("compare")
@click.argument("database", metavar="DB", type=click.Path(path_type=Path))
@click.argument("names", metavar="BASELINE TARGET", nargs=-1)
@click.option("--previous", is_flag=True, help="Compare each variant, or the one named, with itself before the edit.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json", "md"]), default="table", show_default=True)
@click.option("--gate", "gated", is_flag=True, help="Exit with 3 on a regression, and with 1 on a broken measurement.")
@click.option(
    "--threshold", metavar="PERCENT", callback=fraction, help="The smallest change that counts.  [default: the study's]"
)
@click.option(
    "--metrics", type=click.Choice(["common", "all"]), help="Also compare the metrics that both sides have, or all."
)
@click.option(
    "--metric-threshold",
    metavar="PERCENT",
    callback=fraction,
    help="Hide the metrics that changed by this much or less.",
)
@click.option("--pin", "pins", metavar="METRIC", multiple=True, help="Show this metric first. `*` stands for any text.")
@click.option("--kernel", metavar="NAME", help="Show only these kernels: a label, a part of a name, or a pattern.")
@click.option("--kernels", metavar="OLD NEW", nargs=2, help="Compare a kernel of BASELINE with any one of TARGET.")
@click.option("--by", type=click.Choice(["kernel", "operator", "range"]), default="kernel", help="What the rows are.")
@click.option("--all", "everything", is_flag=True, help="List every row, not only the 25 that matter most.")
@options.objective
@options.same_job
def command(
    database: Path,
    names: tuple[str, ...],
    previous: bool,
    form: str,
    gated: bool,
    threshold: float | None,
    metrics: str | None,
    metric_threshold: float | None,
    pins: tuple[str, ...],
    kernel: str | None,
    kernels: tuple[str, str] | None,
    by: str,
    everything: bool,
    objective: str | None,
    same_job: bool,
) -> None:
    """Say whether TARGET is faster than BASELINE, and why.

    DB is a study.db or its folder. With --metrics, --metric-threshold or --pin, CSV and JSON hold the metrics
    instead of the verdicts.

    \b
    roofsweep compare results/gemm before after --gate
    roofsweep compare results/gemm before after --metrics common --metric-threshold 10%
    roofsweep compare results/gemm after after --kernels gemm_naive gemm_tiled
    roofsweep compare results/gemm --previous
    """
    from roofsweep.analysis.compare.comparing import compare_kernels, narrowed
    from roofsweep.analysis.compare.differences import differences
    from roofsweep.analysis.compare.gate import gate
    from roofsweep.analysis.compare.parts import compare_by
    from roofsweep.store.read import Study
    from roofsweep.views.comparison import changed_lines
    from roofsweep.views.overview import gate_summary

    with_metrics = bool(metrics or pins or metric_threshold is not None)
    if len(names) not in ((0, 1) if previous else (2,)):
        raise click.UsageError("Name two variants, BASELINE and TARGET. With --previous, name one or none.")
    if kernels and (gated or kernel):
        raise click.UsageError("--kernels makes a comparison of its own, so it goes with neither --gate nor --kernel.")
    if by != "kernel" and (kernels or with_metrics):
        raise click.UsageError("--kernels and the metric options apply to kernels, so they do not go with --by.")
    with ExitStack() as held:
        study = held.enter_context(Study(database)).with_judging(objective, threshold, same_job)
        if previous:
            from roofsweep.store.fill.previous import last_edit

            is_of_one = bool(names) or len(study.variants) == 1
            if not is_of_one and (with_metrics or kernel or kernels or by != "kernel"):
                raise click.UsageError("The kernel and metric options need a single variant. Name it.")
            edit = held.enter_context(last_edit(study, *names))
            if not (is_of_one and edit.pairs):
                raise SystemExit(_compare_all(edit, form, gated, everything))
            study, names = edit.study, edit.pairs[0]
        baseline, target = names
        if kernels:
            pair = compare_kernels(study, baseline, target, *kernels)
        else:
            pair = compare_by(study, baseline, target, by, gated=gated)
        if kernel and pair.kernels:
            pair = narrowed(pair, kernel)
        pair, found = _with_variants_warnings(study, pair), None
        if with_metrics:
            found = differences(study, pair.rows, common=metrics != "all", pins=pins, threshold=metric_threshold)
        outcome = gate_summary(gate(study, [(baseline, target)])) if gated else None
        failed, lines = _has_failed(study, pair), changed_lines(study, pair)
    if form in ("csv", "json"):
        _print_data(form, pair, found, outcome)
    else:
        _print_text(form, pair, found, outcome, by, everything, lines)
    raise SystemExit(outcome.exit_status if outcome else int(failed))


def _compare_all(edit: "Edit", form: str, gated: bool, everything: bool) -> int:
    """Returns the exit status."""
    from roofsweep.analysis.compare.comparing import compare_pair
    from roofsweep.analysis.compare.gate import GateOutcome, Remark, gate
    from roofsweep.report.text import comparison as report
    from roofsweep.views.comparison import MOST_ROWS
    from roofsweep.views.edit import edit_summary, not_compared
    from roofsweep.views.frames import as_frame, flattened
    from roofsweep.views.overview import gate_summary

    study, is_data, outcome = edit.study, form in ("csv", "json"), None
    pairs = [
        _with_variants_warnings(study, compare_pair(study, *names, with_causes=is_data, gated=gated))
        for names in edit.pairs
    ]
    if gated:
        no_answer = GateOutcome(broken=[Remark(None, "Nothing to compare: the gate needs a variant's new runs.")])
        outcome = gate_summary(gate(study, edit.pairs) if pairs else no_answer)
    left_out = not_compared(edit.unchanged, edit.added, edit.removed)
    summary = edit_summary([pair.total for pair in pairs], left_out, None if everything else MOST_ROWS)
    if is_data:
        frame = as_frame(row for pair in pairs for row in pair.rows)
        warnings = [line for lines in summary.sections.values() for line in lines]
        _print_frame(form, frame if form == "json" else flattened(frame), warnings, outcome)
    else:
        _print_blocks(form, report.edit_blocks(summary, None if everything else report.SECTION_LINES), outcome)
    return outcome.exit_status or 0 if outcome else int(any(_has_failed(study, pair) for pair in pairs))


def print_pair(study: "Study", pair: "Comparison") -> None:
    from roofsweep.views.comparison import changed_lines

    _print_text("table", _with_variants_warnings(study, pair), None, None, "kernel", False, changed_lines(study, pair))


def _with_variants_warnings(study: "Study", pair: "Comparison") -> "Comparison":
    from roofsweep.views.troubles import variant_warnings

    warnings = (*pair.total.warnings, *variant_warnings(study, (pair.total.baseline, pair.total.target)))
    return pair._replace(total=pair.total._replace(warnings=warnings))


def _has_failed(study: "Study", pair: "Comparison") -> bool:
    return bool(pair.faults) or any(study.variant(name).failure for name in (pair.total.baseline, pair.total.target))


def _print_text(
    form: str,
    pair: "Comparison",
    found: "Differences | None",
    outcome: "GateSummary | None",
    by: str,
    everything: bool,
    lines: Sequence[str],
) -> None:
    from roofsweep.report.text import comparison as report
    from roofsweep.views.comparison import MOST_ROWS, comparison_summary

    summary = comparison_summary(pair, None if everything else MOST_ROWS, by, lines)
    blocks = [
        *report.comparison_blocks(summary, None if everything else report.SECTION_LINES),
        *(
            report.metric_blocks(found, report.COMMENT_METRICS if form == "md" and not everything else None)
            if found
            else ()
        ),
    ]
    _print_blocks(form, blocks, outcome)


def _print_blocks(form: str, blocks: Iterable["Block"], outcome: "GateSummary | None") -> None:
    from roofsweep.report.text.blocks import for_markdown, for_terminal
    from roofsweep.report.text.comparison import gate_blocks
    from roofsweep.report.text.tables import console

    blocks = [*blocks, *(gate_blocks(outcome) if outcome else ())]
    if form == "md":
        click.echo(for_markdown(blocks), nl=False)
    else:
        console().print(for_terminal(blocks))


def _print_data(form: str, pair: "Comparison", found: "Differences | None", outcome: "GateSummary | None") -> None:
    from roofsweep.views.frames import as_frame, flattened, metric_differences

    frame = metric_differences(found) if found else as_frame(pair.rows)
    warnings = (*pair.total.warnings, *(found.warnings if found else ()))
    _print_frame(form, frame if found or form == "json" else flattened(frame), warnings, outcome)


def _print_frame(form: str, frame: "DataFrame", warnings: Sequence[str], outcome: "GateSummary | None") -> None:
    from roofsweep.report.text.blocks import for_terminal
    from roofsweep.report.text.comparison import gate_blocks
    from roofsweep.report.text.tables import as_csv, as_json, console, plain

    click.echo(as_json(frame) if form == "json" else as_csv(frame), nl=False)
    for warning in warnings:
        click.echo(f"warning: {plain(warning)}", err=True)
    if outcome:
        messages = console()
        messages.stderr = True
        messages.print(for_terminal(gate_blocks(outcome)))
