# Trains the audit's built-in model on many linkers' outputs, and evaluates it and the review loop.

families = Families(study)
LEARN = {family["name"]: family["learn"] for family in families.settings}


rule family_kb:
    """A knowledge base for some linkers' outputs, as `kbrisk kb` builds it."""
    input:
        unpack(lambda w: families.bases[w.name]),
    output:
        out=directory(f"{families.folder}/kb/{{name}}"),
    log:
        f"{LOGS}/family_kb/{{name}}.log",
    wildcard_constraints:
        name="|".join(families.bases),
    conda:
        "../envs/speed.yaml"
    threads: 2
    resources:
        **needs(4000, 120),
    params:
        code=code("family_kb"),
        contact=untracked(settings["dump"]["contact"]),
        wikidata_url=untracked(settings["built_in"]["wikidata_url"]),
    script:
        "../workflow/scripts/rule_family_kb.py"


rule measure_outputs:
    """Measure every linker's links once, with their labels."""
    input:
        families.inputs(),
    output:
        out=f"{families.folder}/outputs.safetensors",
    log:
        f"{LOGS}/measure_outputs.log",
    benchmark:
        f"{COSTS}/measure_outputs.tsv"
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(4000, 60),
    params:
        **study.pick("built_in", "test_corpora", "complete_corpora"),
        code=code("measure_outputs"),
        families=families.settings,
    script:
        "../workflow/scripts/rule_measure_outputs.py"


rule held_out_models:
    """For each linker, train a model that sees neither it nor the corpora that it is judged on."""
    input:
        outputs=rules.measure_outputs.output.out,
    output:
        out=directory(f"{families.folder}/held_out"),
        weights=f"{families.folder}/weights.safetensors",
    log:
        f"{LOGS}/held_out_models.log",
    benchmark:
        f"{COSTS}/held_out_models.tsv"
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(4000, 120),
    params:
        code=code("held_out_models"),
        learn=LEARN,
    script:
        "../workflow/scripts/rule_held_out_models.py"


rule built_in_model:
    """Train the model on all the outputs. A release ships a copy of it."""
    input:
        outputs=rules.measure_outputs.output.out,
        weights=rules.held_out_models.output.weights,
    output:
        out=f"{OUT}/built_in.safetensors",
    log:
        f"{LOGS}/built_in_model.log",
    benchmark:
        f"{COSTS}/built_in_model.tsv"
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(4000, 60),
    params:
        code=code("built_in_model"),
        learn=LEARN,
    script:
        "../workflow/scripts/rule_built_in_model.py"


rule no_labels:
    """Audit each linker with the model that never saw it."""
    input:
        outputs=rules.measure_outputs.output.out,
        models=rules.held_out_models.output.out,
    output:
        table=f"{OUT}/no_labels.csv",
        known=f"{families.folder}/known_links.safetensors",
    log:
        f"{LOGS}/no_labels.log",
    benchmark:
        f"{COSTS}/no_labels.tsv"
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(4000, 60),
    params:
        code=code("no_labels"),
        second_opinions=settings["built_in"]["second_opinions"],
        llms=settings["built_in"]["llms"],
        study=study.name,
    script:
        "../workflow/scripts/rule_no_labels.py"


rule review_loop:
    """Sample, estimate, accept and switch many times over, with the gold as reviewer."""
    input:
        known=rules.no_labels.output.known,
    output:
        out=f"{OUT}/review_loop.csv",
    log:
        f"{LOGS}/review_loop.log",
    benchmark:
        f"{COSTS}/review_loop.tsv"
    conda:
        "../envs/speed.yaml"
    threads: 4
    resources:
        **needs(2000, 60),
    params:
        **settings["review_loop"],
        code=code("review_loop"),
        study=study.name,
    script:
        "../workflow/scripts/rule_review_loop.py"


rule comparisons:
    """Compare each two linkers of a family many times over, with the gold as reviewer."""
    input:
        [path for files in RIVALS.values() for own in files.values() for path in own.values()],
    output:
        out=f"{OUT}/comparisons.csv",
    log:
        f"{LOGS}/comparisons.log",
    benchmark:
        f"{COSTS}/comparisons.tsv"
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(2000, 30),
    params:
        **settings["comparisons"],
        code=code("comparisons"),
        families=RIVALS,
        study=study.name,
    script:
        "../workflow/scripts/rule_comparisons.py"


rule example:
    """Link some of gensim's excerpt. A release ships a copy of these files."""
    output:
        links="results/example/links.jsonl.gz",
        other="results/example/other.jsonl.gz",
        verdicts="results/example/verdicts.jsonl.gz",
    log:
        "results/example/example.log",
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("example"),
    script:
        "../workflow/scripts/rule_example.py"
