# Tries the list of missed mentions and the recall on the linkers' outputs of `built_in`.

LINKERS_OUTPUTS = [
    path
    for family in study.files.outputs.values()
    for own in family.values()
    for path in own.values()
]


rule missed:
    """Count the true mentions among those that `audit --missed` lists, where all are labelled."""
    input:
        LINKERS_OUTPUTS,
        [labels["path"] for labels in study.files.labels.values()],
    output:
        out=f"{OUT}/missed.csv",
    log:
        f"{LOGS}/missed.log",
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(2000, 20),
    params:
        **study.pick("built_in", "complete_corpora"),
        code=code("missed"),
        families=families.settings,
        labels=study.files.labels,
        study=study.name,
    script:
        "../workflow/scripts/rule_missed.py"


rule recall:
    """Sample links and abstentions many times over, and see if the recall's interval holds."""
    input:
        LINKERS_OUTPUTS,
    output:
        out=f"{OUT}/recall.csv",
    log:
        f"{LOGS}/recall.log",
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(2000, 30),
    params:
        **study.pick("review_loop", "size", "rounds"),
        **study.pick("missed", "abstentions"),
        code=code("recall"),
        families=families.settings,
        study=study.name,
    script:
        "../workflow/scripts/rule_recall.py"
