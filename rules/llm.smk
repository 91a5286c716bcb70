# Asks language models about an outside linker's riskiest links, and measures what that adds.


def llm_inputs(wildcards):
    """The outputs that the config's `llm` names, and their family's knowledge base."""
    llm = settings["llm"]
    for family in families.settings:
        files = family["files"].get(llm["linker"], {})
        if llm["models"] and llm["corpora"] and files.keys() >= set(llm["corpora"]):
            outputs = [files[corpus] for corpus in llm["corpora"]]
            return {"outputs": outputs, "base": [family["names"]] if family["names"] else []}
    sys.exit(
        "llm_gain needs llm.models, each with a model and a base_url, and an llm.linker and "
        "llm.corpora from one of built_in.families. See config/README.md."
    )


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
