STEP = f'{study.step_environment} "$ROOFSWEEP_PYTHON" -P -m roofsweep.driver '
STEP += "{params.step} {threads} {output:q} 2>&1 | tee {log:q} >&2"


# An attempt that stands has been read, and its jobs are not to be planned again.
if study.is_new:

    rule read:
        """Take any further rounds of jobs, then read each new run and report into a shard."""
        input:
            f"{study.work}/plan.json",
            study.receipts(),
        output:
            f"{study.work}/read",
        log:
            f"{study.work}/logs/read.log",
        threads: 8
        params:
            step="read",
        shell:
            STEP


rule merge:
    """Merge the shards into study.db."""
    input:
        f"{study.work}/read",
    output:
        study.database,
    log:
        f"{study.work}/logs/merge.log",
    params:
        step="merge",
    shell:
        STEP
