from collections.abc import Sequence
from pathlib import Path

import click

from roofsweep.cli import options
from roofsweep.garbage import garbage_kept, leave_to_the_exit


@click.command("show")
@click.argument("database", metavar="DB", type=click.Path(path_type=Path))
@click.argument("variant", required=False)
@click.option("-k", "--kernel", metavar="NAME", help="One kernel in full: its label, a part of its name, or a pattern.")
@click.option("-c", "--column", "columns", metavar="METRIC", multiple=True, help="Add a metric to the kernel table.")
@click.option("-w", "--where", metavar="FILTER", multiple=True, help="Keep the kernels that match. May be repeated.")
@click.option("-s", "--sort", metavar="METRIC", help="Sort the kernel table by this metric, largest first.")
@click.option("--ascending", is_flag=True, help="Sort the smallest first.")
@click.option("--top", type=click.IntRange(1), help="List this many kernels.  [default: 10; in the kernel table, all]")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@options.objective
@options.same_job
def command(
    database: Path,
    variant: str | None,
    kernel: str | None,
    columns: Sequence[str],
    where: Sequence[str],
    sort: str | None,
    ascending: bool,
    top: int | None,
    form: str,
    objective: str | None,
    same_job: bool,
) -> None:
    """Print the ranking, and what limits the kernels of the best or the named variant.

    DB is a study.db or its folder. With --column, --where, --sort or --format, print the kernel table alone.

    \b
    roofsweep show results/gemm tile=32 --kernel gemm
    roofsweep show results/gemm -c registers -w 'name LIKE %gemm% AND dram_pct > 60' -s l2_hit_pct
    """
    from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
    from roofsweep.analysis.kernel.table import kernel_table
    from roofsweep.analysis.kernel.times import TOP
    from roofsweep.report.text import tables
    from roofsweep.report.text.kernel import kernel_text
    from roofsweep.report.text.overview import WARNINGS_ON_A_SCREEN, terminal
    from roofsweep.report.text.variant import table_text, variant_text
    from roofsweep.store.read import Study
    from roofsweep.views.overview import overview
    from roofsweep.views.variant import best_variant, variant_summary

    with garbage_kept(), Study(database) as stored:
        study = stored.with_judging(objective, same_job=same_job)
        name, console = best_variant(study) if variant is None else variant, tables.console()
        if columns or where or sort or ascending or form != "table":
            found = VariantDiagnosis(study, name)
            table = kernel_table(study, name, columns, where, sort or ("whole_ns" if ascending else None), ascending)
            table = (table[table["kernel"] == found.find(kernel).times.kernel] if kernel else table)[:top]
            if form == "table":
                console.print(table_text(found, table))
            else:
                table.insert(0, "variant", name, allow_duplicates=True)
                click.echo(tables.as_csv(table) if form == "csv" else tables.as_json(table), nl=False)
        elif kernel:
            found = VariantDiagnosis(study, name)
            console.print(kernel_text(found, found.find(kernel)))
        else:
            whole, own = overview(study, quick=True), variant_summary(study, name, top or TOP)
            said = " ".join(whole.warnings[:WARNINGS_ON_A_SCREEN])
            own = own._replace(warnings=[text for text in own.warnings if text not in said])
            console.print(terminal(whole, study.path.parent), "", variant_text(own), sep="\n")
        leave_to_the_exit(study)
