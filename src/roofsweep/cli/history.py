import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from roofsweep.units import counted, some

if TYPE_CHECKING:
    from roofsweep.views.history import HistoryView

_TOP = 20


@click.command("history")
@click.argument("place", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("variant", required=False)
@click.option("--join", "others", metavar="DIR", multiple=True, type=Path, help="First add another history's nights.")
@click.option("--accept", metavar="VARIANT", help="Accept the regression of this variant, workload or glob.")
@click.option("--device", metavar="NAME", help="With --accept: on this device alone.")
@click.option("--note", metavar="TEXT", help="With --accept: the reason, which the history keeps.")
@click.option("--gate", "gated", is_flag=True, help="Exit with 3 on a regression, and with 1 on a missing time.")
@click.option("--top", type=click.IntRange(1), default=_TOP, show_default=True, help="List this many trends.")
@click.option("--format", "form", type=click.Choice(["table", "md", "json"]), default="table", show_default=True)
def command(
    place: Path,
    variant: str | None,
    others: Sequence[Path],
    accept: str | None,
    device: str | None,
    note: str | None,
    gated: bool,
    top: int,
    form: str,
) -> None:
    """Print the trends and the change points of what `track` has measured.

    DIR is a history.db or its folder. A VARIANT, or a glob, is shown with its kernels.

    \b
    roofsweep history results/gemm
    roofsweep history results/gemm --accept tile=32 --note "the price of the bounds check"
    """
    from roofsweep.store.history.read import History, history_path
    from roofsweep.store.history.records import HISTORY_NAME
    from roofsweep.store.history.write import join
    from roofsweep.views.history import history_view

    if (device or note) and accept is None:
        raise click.UsageError("--device and --note go with --accept.")
    path = history_path(place) if place.exists() or place.suffix == ".db" else place / HISTORY_NAME
    for other in others:
        click.echo(f"Added {counted(join(path, other), 'night')} from {other}.", err=True)
    if accept is not None:
        _accept(path, accept, device, note)
    if others or accept is not None:
        _redraw(path.parent)
    with History(path) as history:
        view = history_view(history, variant or "*", gated=gated)
    print_history(view, form, top, with_kernels=bool(variant))
    if gated and view.gate:
        raise SystemExit(view.gate.exit_status)


def print_history(view: "HistoryView", form: str = "table", top: int = _TOP, with_kernels: bool = False) -> None:
    from roofsweep.report.text.blocks import for_markdown, for_terminal
    from roofsweep.report.text.history import history_blocks
    from roofsweep.report.text.tables import console
    from roofsweep.views.page.packing import named

    if form == "json":
        click.echo(json.dumps(named(view)))
    elif form == "md":
        click.echo(for_markdown(history_blocks(view, top, with_kernels)), nl=False)
    else:
        console().print(for_terminal(history_blocks(view, top, with_kernels)))


def _accept(path: Path, variant: str, device: str | None, note: str | None) -> None:
    from roofsweep.store.history.read import History
    from roofsweep.store.history.records import Acceptance
    from roofsweep.store.history.write import append
    from roofsweep.views.history import unaccepted

    now = datetime.now(UTC).isoformat(timespec="seconds")
    with History(path) as history:
        found = unaccepted(history, variant, device)
    if not found:
        click.echo(f"There is nothing to accept: '{variant}' has no regression.", err=True)
        return
    append(path, acceptances=[Acceptance(one.points[-1].night.key, one.subject.variant, now, note) for one in found])
    click.echo(f"Accepted the present level of {some(one.subject.variant for one in found)}.", err=True)


def _redraw(folder: Path) -> None:
    """The page must not go on showing the history as it was."""
    from roofsweep.artifacts import write_files
    from roofsweep.store.read import DATABASE_NAME, Study

    if (folder / "report.html").exists() and (folder / DATABASE_NAME).exists():
        with Study(folder) as study:
            write_files(study, [folder / "report.html"])
