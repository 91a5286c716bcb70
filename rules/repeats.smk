# Fits how far a verdict carries to a link's repeats, and counts the errors that fixes mend.

REPEATED = families.repeated(settings["repeats"])


rule repeat_weights:
    """Weigh the verdicts on a link's repeats. A release ships a copy of the weights."""
    input:
        outputs=[path for path, about in REPEATED.items() if about["role"] == "design"],
    output:
        out=f"{OUT}/repeat_weights.json",
    log:
        f"{LOGS}/repeat_weights.log",
    benchmark:
        f"{COSTS}/repeat_weights.tsv"
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(2000, 30),
    params:
        **study.pick("repeats", "size", "draws"),
        code=code("repeat_weights"),
    script:
        "../workflow/scripts/rule_repeat_weights.py"


rule repeats:
    """Check the top distinct links with the gold as reviewer, and apply the proposed fixes."""
    input:
        outputs=list(REPEATED),
        weights=rules.repeat_weights.output.out,
    output:
        out=f"{OUT}/repeats.csv",
    log:
        f"{LOGS}/repeats.log",
    benchmark:
        f"{COSTS}/repeats.tsv"
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(2000, 30),
    params:
        **study.pick("repeats", "size", "batches", "draws"),
        code=code("repeats"),
        sets=list(REPEATED.values()),
        study=study.name,
    script:
        "../workflow/scripts/rule_repeats.py"
