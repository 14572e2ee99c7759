wildcard_constraints:
    figure="|".join(study.study_figures),
    document="|".join(study.documents),
    variant="[^/]+",
    variant_figure="|".join(study.variant_figures),
    ending="svg|png|csv|pdf",


rule figure:
    """Draw one of the study's figures, with the CSV of its numbers."""
    input:
        study.database,
    output:
        report(f"{study.results}/{{figure}}.svg", category="Figures", labels={"figure": "{figure}"}),
        f"{study.results}/{{figure}}.png",
        report(f"{study.results}/{{figure}}.csv", category="Tables", labels={"table": "{figure}"}),
    log:
        f"{study.work}/logs/{{figure}}.log",
    params:
        step="draw",
    shell:
        STEP


use rule figure as figure_pdf with:
    output:
        f"{study.results}/{{figure}}.pdf",
    log:
        f"{study.work}/logs/{{figure}}.pdf.log",


use rule figure as document with:
    output:
        f"{study.results}/{{document}}",
    log:
        f"{study.work}/logs/{{document}}.log",


use rule figure as variant_figure with:
    output:
        f"{study.results}/variants/{{variant}}/{{variant_figure}}.{{ending}}",
    log:
        f"{study.work}/logs/{{variant}}/{{variant_figure}}.{{ending}}.log",


# Which variants are drawn unasked depends on the ranking, so a stamp stands for their files.
if study.draws_in_one_job:

    ruleorder: artifacts > figure > figure_pdf > document

    rule artifacts:
        """Make all the files in one job, which ranks and compares the variants only once."""
        input:
            study.database,
        output:
            touch(study.drawn),
            [f"{study.results}/{name}" for name in study.documents],
            [
                report(f"{study.results}/{name}.svg", category="Figures", labels={"figure": name})
                for name in study.study_figures
            ],
            [
                report(f"{study.results}/{name}.csv", category="Tables", labels={"table": name})
                for name in study.study_figures
            ],
            [
                f"{study.results}/{name}.{end}"
                for name in study.study_figures
                for end in ("png", "pdf")
                if end in study.endings
            ],
        log:
            f"{study.work}/logs/artifacts.log",
        threads: 8
        params:
            step="draw",
        shell:
            STEP

else:

    use rule figure as variant_figures with:
        output:
            touch(study.drawn),
        log:
            f"{study.work}/logs/variants.log",
        threads: 8


rule conclude:
    """Give Snakemake a job while the study has not passed, so that the conclusion is printed."""
    output:
        touch(f"{study.work}/concluding/{{once}}"),
