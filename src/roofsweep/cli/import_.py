from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from roofsweep.cli import options
from roofsweep.units import counted

if TYPE_CHECKING:
    from roofsweep.store.fill.sources import Source

# In several steps, so that an answer that is due need not wait for all of matplotlib.
_LIBRARIES = ("roofsweep.conclusion", "matplotlib", "matplotlib.axes", "roofsweep.figures.saving")


@click.command("import")
@click.argument("paths", metavar="[NAME=]PATH...", nargs=-1, required=True)
@click.option(
    "-o", "--output", "folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path), required=True
)
@click.option("--db-only", is_flag=True, help="Write study.db alone, with no figures or report.")
@click.option("--baseline", metavar="NAME", help="A variant, or values such as impl=naive.  [default: the first]")
@click.option("--include", metavar="PATTERN", help="Keep only the kernels that match.")
@click.option("--exclude", metavar="PATTERN", help="Leave out the kernels that match.")
@click.option("--skip", type=click.IntRange(0), default=0, help="Leave out each kernel's first launches.")
@click.option("--count", type=click.IntRange(1), help="Keep this many launches of each kernel.")
@click.option("--last", type=click.IntRange(1), help="Keep each kernel's final launches.")
@click.option("--split", type=click.Choice(["shape"]), help="Make each grid and block its own kernel.")
@click.option("--range", metavar="NAME", help="Keep only the launches inside these NVTX, ROCTx or PyTorch ranges.")
@click.option("--skip-ranges", type=click.IntRange(0), default=0, help="Leave out the first of those ranges.")
@click.option(
    "--variants-by",
    type=click.Choice(["file", "kernel"]),
    default="file",
    help="Make each file, or each kernel, a variant.",
)
@click.option("--params", metavar="PATTERN", help="Take parameters from the files' names, as in 'mm_{impl}_{n}'.")
@click.option("--problem", metavar="NAME", multiple=True, help="Rank only within equal values of this parameter.")
@click.option(
    "--source-text/--no-source-text", default=None, help="Keep the text around hot lines, where a report holds it."
)
@click.option(
    "--timeline",
    metavar="VARIANT",
    multiple=True,
    help="Keep a timeline of these variants (a name, a glob, all or none).  [default: the baseline and the best]",
)
@options.objective
@options.same_job
def command(
    paths: Sequence[str],
    folder: Path,
    db_only: bool,
    baseline: str | None,
    variants_by: str,
    params: str | None,
    problem: Sequence[str],
    objective: str | None,
    same_job: bool,
    source_text: bool | None,
    timeline: Sequence[str],
    **kernels: Any,
) -> None:
    """Make a study from existing profiles, or add to one.

    A PATH is a report, a CSV, a trace, a database, another study, a folder or zip file of them, or a glob. Several
    files under one NAME are repeats.

    \b
    roofsweep import -o study before=old.ncu-rep after=new.ncu-rep
    roofsweep import -o study --params 'mm_{impl}_{n}' --problem n mm_*.ncu-rep
    roofsweep import -o study --variants-by kernel all-gemms.ncu-rep
    """
    from roofsweep.artifacts import remove_all
    from roofsweep.selection import Selection
    from roofsweep.store.fill.importing import ImportOptions, import_results
    from roofsweep.store.fill.inputs import read_argument
    from roofsweep.workers import Standby

    sizes = [name.strip() for names in problem for name in names.split(",")]
    by_kernel = variants_by == "kernel"
    chosen = ImportOptions(
        baseline, Selection(**kernels), by_kernel, params, sizes, objective, same_job, source_text, timeline
    )
    # Loading the libraries that rank and draw takes as long as reading a few reports, so another core does it.
    with nullcontext() if db_only else Standby(*(partial(import_module, name) for name in _LIBRARIES)) as drawer:
        outcome = import_results(folder, [one for path in paths for one in read_argument(path)], chosen, _progress)
        if outcome.rewritten:
            remove_all(folder)  # at once, or an interruption would leave the old report beside the new study.db
        for error in outcome.refused:
            click.echo(f"error: {error}", err=True)
        if outcome.added or outcome.known or outcome.rewritten:
            added = counted(len(outcome.added), "variant")
            known = f", {len(outcome.known)} already there" if outcome.known else ""
            click.echo(f"Imported {added} into {folder / 'study.db'}{known}.", err=True)
            if drawer:
                with suppress(BrokenPipeError):  # the files are wanted even if the answer is not
                    click.echo(drawer.call(_answer, folder))
                click.echo(drawer.call(_draw, folder))
    if outcome.refused:
        click.echo(f"{counted(len(outcome.refused), 'input')} could not be imported: see above.", err=True)
        raise SystemExit(2)


def _answer(folder: Path) -> str:
    from roofsweep.conclusion import conclude

    return conclude(folder).text


def _draw(folder: Path) -> str:
    """Returns the last words."""
    from roofsweep.artifacts import write_all
    from roofsweep.conclusion import last_words

    write_all(folder)
    return last_words(folder)


def _progress(sources: Sequence[tuple[int, "Source"]]) -> Iterator[tuple[int, "Source"]]:
    for number, (index, source) in enumerate(sources, 1):
        click.echo(f"[{number}/{len(sources)}] {click.format_filename(source.shown)}", err=True)
        yield index, source
