# Each job reads only its spec. It records a failure and still writes its receipt, so that one variant holds back
# no other. Finished results are no rule's output, which Snakemake would delete.

RUN_JOB = '"$ROOFSWEEP_PYTHON" -P -m roofsweep.runner {params.spec:q} {output:q} 2>&1 | tee {log:q} >&2'


rule build:
    """Build one variant's program."""
    output:
        f"{study.work}/receipts/{{job}}",
    log:
        f"{study.work}/logs/{{job}}.log",
    wildcard_constraints:
        job="build-[^/]+",
    priority: 4
    retries: study.retries
    resources:
        **study.resources("build", workflow),
    params:
        spec=f"{study.work}/specs/{{job}}.json",
        what=study.message,
    message:
        "{params.what}"
    shell:
        RUN_JOB


rule check:
    """Check the answers of a batch of variants."""
    input:
        study.earlier_receipts,
    output:
        f"{study.work}/receipts/{{job}}",
    log:
        f"{study.work}/logs/{{job}}.log",
    wildcard_constraints:
        job="check-[^/]+",
    priority: 3
    retries: study.retries
    resources:
        **study.resources("check", workflow),
    params:
        spec=f"{study.work}/specs/{{job}}.json",
        what=study.message,
    message:
        "{params.what}"
    shell:
        RUN_JOB


rule roofs:
    """Measure the device's roofs."""
    input:
        study.earlier_receipts,
    output:
        f"{study.work}/receipts/{{job}}",
    log:
        f"{study.work}/logs/{{job}}.log",
    wildcard_constraints:
        job="roofs-[^/]+",
    priority: 2
    retries: study.retries
    resources:
        **study.resources("roofs", workflow),
    params:
        spec=f"{study.work}/specs/{{job}}.json",
        what=study.message,
    message:
        "{params.what}"
    shell:
        RUN_JOB


rule profile:
    """Take a batch of runs, repeat by repeat."""
    input:
        study.earlier_receipts,
    output:
        f"{study.work}/receipts/{{job}}",
    log:
        f"{study.work}/logs/{{job}}.log",
    wildcard_constraints:
        job="profile-[^/]+",
    priority: 1
    retries: study.retries
    resources:
        **study.resources("profile", workflow),
    params:
        spec=f"{study.work}/specs/{{job}}.json",
        what=study.message,
    message:
        "{params.what}"
    shell:
        RUN_JOB
