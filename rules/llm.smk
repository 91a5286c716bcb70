# Asks language models about an outside linker's riskiest links, and measures what that adds.


rule llm_gain:
    """Audit the linker without and with each model's answers. Kept answers need no server."""
    input:
        unpack(llm_inputs),
        models=rules.held_out_models.output.out,
    output:
        out=f"{OUT}/llm_gain.csv",
    log:
        f"{LOGS}/llm_gain.log",
    conda:
        "../envs/ask.yaml"
    resources:
        **needs(2000, 120),
    params:
        **study.pick("llm", "linker", "top"),
        code=code("llm_gain"),
        llms=settings["llm"]["models"],
        cache=untracked(settings["llm"]["cache"]),
        study=study.name,
    script:
        "../workflow/scripts/rule_llm_gain.py"
