# Finds candidates and their vectors for each data set, trains the linkers, and stores their output.


rule workload:
    """Find candidates, train their vectors, and pre-rank them. Labels are stored apart."""
    input:
        LINKING_PARTS,
        documents=DOCUMENTS,
    output:
        workload=WORKLOAD,
        labels=LABELS,
    log:
        f"{LOGS}/workload/{{dataset}}.log",
    benchmark:
        f"{COSTS}/workload/{{dataset}}.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(4000, 60),
        gpu=study.gpus(),
    params:
        code=code("workload"),
        kb=lambda w: KB,
        settings=lambda w: study.preparation(w.dataset),
    script:
        "../workflow/scripts/rule_workload.py"


rule train_linker:
    """Train a linker on a percentage of a source's training documents."""
    input:
        workload=f"{WORK}/workloads/{{source}}.safetensors",
    output:
        out=f"{RUN}/linkers/{{percent}}-{{seed}}.safetensors",
    log:
        f"{LOGS}/train_linker/{{linker}}-{{source}}-{{percent}}-{{seed}}.log",
    benchmark:
        f"{COSTS}/train_linker/{{linker}}-{{source}}-{{percent}}-{{seed}}.tsv"
    priority: 5
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(4000, 240),
        gpu=study.gpus(),
    params:
        code=lambda w: code("train_linker", study.linker_module(w.linker)),
        settings=lambda w: study.training(w.linker, w.source, w.percent, w.seed),
    script:
        "../workflow/scripts/rule_train_linker.py"


rule predict:
    """Store the linker's output on a source's every split, or on a target's test split."""
    input:
        linker=f"{RUN}/linkers/100-0.safetensors",
        source=f"{WORK}/workloads/{{source}}.safetensors",
        workload=WORKLOAD,
    output:
        out=f"{RUN}/predictions/{{dataset}}.safetensors",
    log:
        f"{LOGS}/predict/{{linker}}-{{source}}-{{dataset}}.log",
    benchmark:
        f"{COSTS}/predict/{{linker}}-{{source}}-{{dataset}}.tsv"
    wildcard_constraints:
        linker=linkers.pattern("trained"),
        dataset=study.with_folds(study.targets),
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(2000, 30),
        gpu=study.gpus(),
    params:
        code=lambda w: code("predict", study.linker_module(w.linker)),
        all_splits=lambda w: w.dataset == w.source,
        device=settings["device"],
    script:
        "../workflow/scripts/rule_predict.py"


rule link_tests:
    """Link every test set, for F1."""
    input:
        linker=f"{RUN}/linkers/100-{{seed}}.safetensors",
        workloads=expand(WORKLOAD, dataset=study.targets),
    output:
        out=f"{RUN}/links/{{seed}}.safetensors",
    log:
        f"{LOGS}/link_tests/{{linker}}-{{source}}-{{seed}}.log",
    benchmark:
        f"{COSTS}/link_tests/{{linker}}-{{source}}-{{seed}}.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(2000, 30),
        gpu=study.gpus(),
    params:
        code=lambda w: code("link_tests", study.linker_module(w.linker)),
        targets=study.targets,
        device=settings["device"],
    script:
        "../workflow/scripts/rule_link_tests.py"


rule export_vectors:
    """Write the vectors of all candidates in word2vec's text format."""
    input:
        workloads=expand(WORKLOAD, dataset=study.targets),
    output:
        out=f"{OUT}/entity_vectors.txt",
    log:
        f"{LOGS}/export_vectors.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("export_vectors"),
    script:
        "../workflow/scripts/rule_export_vectors.py"


rule relatedness:
    """Score entity relatedness by the link measure, and by two kinds of vectors."""
    input:
        LINKING_PARTS,
        files=study.files.relatedness,
    output:
        out=f"{OUT}/deep_ed/relatedness.csv",
    log:
        f"{LOGS}/relatedness.log",
    benchmark:
        f"{COSTS}/relatedness.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(4000, 60),
        gpu=study.gpus(),
    params:
        code=code("relatedness"),
        study=study.name,
        kb=lambda w: KB,
        format=settings["relatedness"]["format"],
        # Ceccarelli's test queries, on which the paper's values were measured, come under this name.
        papers_queries=any(Path(p).name == "test.svm" for p in study.files.relatedness[:1]),
        vectors=settings["entity_vectors"],
        device=settings["device"],
    script:
        "../workflow/scripts/rule_relatedness.py"
