from pathlib import Path

import click


@click.command("query")
@click.argument("database", metavar="DB", type=click.Path(path_type=Path))
@click.argument("sql", required=False)
@click.option("--format", "form", type=click.Choice(["table", "csv", "json", "md"]), default="table", show_default=True)
def command(database: Path, sql: str | None, form: str) -> None:
    """Run SQL on the views of a study or a history.db. With no SQL, list the views and their columns.

    \b
    roofsweep query results/gemm "SELECT variant, label, mean_ns FROM kernels"
    """
    import pandas as pd

    from roofsweep.report.text import tables
    from roofsweep.store.history.read import History, is_history
    from roofsweep.store.query import run_sql, view_columns
    from roofsweep.store.read import Study
    from roofsweep.store.variants import unique

    with History(database) if is_history(database) else Study(database) as study:
        if sql:
            columns, rows = run_sql(study, sql)
        else:
            columns, rows = ["view", "columns"], [(name, ", ".join(own)) for name, own in view_columns(study).items()]
    # As objects, so that a column of whole numbers with a NULL in it stays whole.
    frame = pd.DataFrame(rows, columns=unique(columns), dtype=object)
    if form in ("csv", "json"):
        click.echo(tables.as_csv(frame) if form == "csv" else tables.as_json(frame), nl=False)
        return
    numeric = [name for name, column in frame.items() if not any(isinstance(cell, str) for cell in column)]
    shown = frame.map(lambda cell: f"{cell:.10g}" if isinstance(cell, float) else cell if cell is None else str(cell))
    if form == "md":
        click.echo(tables.as_markdown(shown, right=list(map(str, numeric))), nl=False)
    else:
        tables.console().print(tables.as_terminal(shown, right=list(map(str, numeric))))
