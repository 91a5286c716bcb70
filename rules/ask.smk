# Has small models read the links of the built-in model's families, and times that. The first run
# downloads the models.

FAMILIES = {family["name"]: family for family in families.settings}


rule opinions:
    """What `kbrisk ask` makes of a family's outputs, as LINKER/CORPUS.jsonl.gz in one folder."""
    input:
        lambda w: read_by_models(FAMILIES[w.family]),
    output:
        out=directory(f"{families.folder}/opinions/{{family}}"),
    log:
        f"{LOGS}/opinions/{{family}}.log",
    benchmark:
        f"{COSTS}/opinions/{{family}}.tsv"
    conda:
        "../envs/ask.yaml"
    threads: 2
    resources:
        **needs(3000, 120),
    params:
        code=code("opinions"),
        files=lambda w: FAMILIES[w.family]["files"],
        names=lambda w: FAMILIES[w.family]["names"],
        cache=untracked(f"{families.folder}/answers"),
    script:
        "../workflow/scripts/rule_opinions.py"


rule ask_speed:
    """Time `kbrisk ask` on 1,000 links of each family, with an empty cache and again."""
    input:
        in_checkout,
        [path for family in families.settings for path in read_by_models(family)],
    output:
        out=f"{OUT}/ask_speed.csv",
    log:
        f"{LOGS}/ask_speed.log",
    conda:
        "../envs/ask.yaml"
    threads: ALL_CORES
    resources:
        **needs(4000, 30),
    params:
        code=code("ask_speed"),
        families=families.settings,
        study=study.name,
    script:
        "../workflow/scripts/rule_ask_speed.py"
