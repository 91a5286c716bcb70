# Measures every mention-candidate pair, mines rules, and tunes, fits, applies and evaluates each
# scorer. Only the last step reads test labels.

SCORER = f"{RUN}/{{scorer}}"
LABELLED = f"{RUN}/labelled.safetensors"
TEST_PAIRS = f"{RUN}/test/{{dataset}}.safetensors"
LEARNED_FROM = {
    "pairs": lambda w: study.pairs_for(LABELLED.format(**w), w.scorer),
    "rules": lambda w: study.rules_of(w.linker, w.source, w.scorer),
    "tuning": lambda w: study.tuning_of(w.linker, w.source, w.scorer),
}
FITTING = {
    "plugins": lambda w: study.plugins(w.scorer),
    "kind": lambda w: study.scorers[w.scorer]["kind"],
    "settings": lambda w: study.scorer_settings(w.scorer),
}
SHARING = range(settings["seeds_per_job"])


rule evidence:
    """Compute the metrics that need no linker, for every candidate."""
    input:
        KB_PARTS,
        documents=DOCUMENTS,
        workload=WORKLOAD,
    output:
        out=EVIDENCE,
    log:
        f"{LOGS}/evidence/{{dataset}}.log",
    benchmark:
        f"{COSTS}/evidence/{{dataset}}.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 60),
    params:
        code=code("evidence"),
        kb=lambda w: KB,
        settings=settings["evidence"],
    script:
        "../workflow/scripts/rule_evidence.py"


rule fold:
    """Copy a source with the splits of one fold, for cross-fitting."""
    input:
        LINKING_PARTS,
        source_workload=lambda w: WORKLOAD.format(dataset=data_set(w.fold)),
        source_labels=lambda w: LABELS.format(dataset=data_set(w.fold)),
        source_evidence=lambda w: EVIDENCE.format(dataset=data_set(w.fold)),
    output:
        workload=WORKLOAD.format(dataset="{fold}"),
        labels=LABELS.format(dataset="{fold}"),
        evidence=EVIDENCE.format(dataset="{fold}"),
    log:
        f"{LOGS}/fold/{{fold}}.log",
    wildcard_constraints:
        fold=study.with_folds(),
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("fold"),
        kb=lambda w: KB,
        fold=lambda w: study.folds[w.fold],
        folds=settings["crossfit"]["folds"],
        seed=settings["split_seed"],
    script:
        "../workflow/scripts/rule_fold.py"


rule labelled_pairs:
    """Join the linker's output to the evidence, on the training and validation splits."""
    input:
        source_evidence=lambda w: linkers.evidence(w.linker, w.source, w.source),
        source_predictions=lambda w: linkers.predictions(w.linker, w.source, w.source),
    output:
        out=LABELLED,
    log:
        f"{LOGS}/labelled_pairs/{{linker}}-{{source}}.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("labelled_pairs"),
    script:
        "../workflow/scripts/rule_labelled_pairs.py"


rule test_pairs:
    """Join the linker's output to the evidence, on a test split."""
    input:
        source_evidence=lambda w: linkers.evidence(w.linker, w.source, w.source),
        source_predictions=lambda w: linkers.predictions(w.linker, w.source, w.source),
        evidence=lambda w: linkers.evidence(**w),
        predictions=lambda w: linkers.predictions(**w),
    output:
        out=TEST_PAIRS,
    log:
        f"{LOGS}/test_pairs/{{linker}}-{{source}}-{{dataset}}.log",
    wildcard_constraints:
        dataset=study.with_folds(study.targets),
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("test_pairs"),
    script:
        "../workflow/scripts/rule_test_pairs.py"


rule mine_rules:
    """Grow one-sided trees on the training pairs."""
    input:
        pairs=lambda w: study.pairs_for(LABELLED.format(**w), rule_set=study.rule_sets[w.rule_set]),
    output:
        out=f"{RUN}/rules/{{rule_set}}.json",
    log:
        f"{LOGS}/mine_rules/{{linker}}-{{source}}-{{rule_set}}.log",
    benchmark:
        f"{COSTS}/mine_rules/{{linker}}-{{source}}-{{rule_set}}.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("mine_rules"),
        settings=lambda w: study.rule_sets[w.rule_set],
    script:
        "../workflow/scripts/rule_mine_rules.py"


rule tune:
    """Choose a scorer's settings by cross-validation on the validation documents."""
    input:
        pairs=LEARNED_FROM["pairs"],
        rules=LEARNED_FROM["rules"],
    output:
        out=f"{SCORER}/tuning.json",
    log:
        f"{LOGS}/tune/{{linker}}-{{source}}-{{scorer}}.log",
    benchmark:
        f"{COSTS}/tune/{{linker}}-{{source}}-{{scorer}}.tsv"
    priority: 2  # every seed waits for it
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(2000, 240),
        gpu=lambda w: study.gpus(w.scorer),
    params:
        **FITTING,
        code=lambda w: code("tune", study.scorer_module(w.scorer)),
        grid=lambda w: study.scorers[w.scorer]["grid"] or [{}],
        folds=settings["folds"],
    script:
        "../workflow/scripts/rule_tune.py"


# A cluster gives a partition to a whole rule. So the jobs that take a GPU have rules of their own.
use rule tune as tune_on_gpu with:
    wildcard_constraints:
        scorer=study.on_gpu(),


ruleorder: tune_on_gpu > tune


rule fit:
    """Fit a scorer with one seed."""
    input:
        **LEARNED_FROM,
    output:
        out=f"{SCORER}/{{seed}}.safetensors",
        timing=f"{SCORER}/{{seed}}.timing.json",
    log:
        f"{LOGS}/fit/{{linker}}-{{source}}-{{scorer}}-{{seed}}.log",
    benchmark:
        f"{COSTS}/fit/{{linker}}-{{source}}-{{scorer}}-{{seed}}.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(2000, 60),
        gpu=lambda w: study.gpus(w.scorer),
    params:
        **FITTING,
        code=lambda w: code("fit", study.scorer_module(w.scorer)),
        seed=lambda w: int(w.seed),
    script:
        "../workflow/scripts/rule_fit.py"


use rule fit as fit_on_gpu with:
    wildcard_constraints:
        scorer=study.on_gpu(),


ruleorder: fit_on_gpu > fit


rule fit_seeds:
    """Fit a scorer with `seeds_per_job` seeds, as `fit` would one by one."""
    input:
        **LEARNED_FROM,
    output:
        outs=[f"{SCORER}/from_{{seed}}/{n}.safetensors" for n in SHARING],
        timings=[f"{SCORER}/from_{{seed}}/{n}.timing.json" for n in SHARING],
    log:
        f"{LOGS}/fit/{{linker}}-{{source}}-{{scorer}}-from_{{seed}}.log",
    benchmark:
        f"{COSTS}/fit/{{linker}}-{{source}}-{{scorer}}-from_{{seed}}.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(2000, 60 * len(SHARING)),
        gpu=lambda w: study.gpus(w.scorer),
    params:
        **FITTING,
        code=lambda w: code("fit_seeds", study.scorer_module(w.scorer)),
        first_seed=lambda w: int(w.seed),
    script:
        "../workflow/scripts/rule_fit_seeds.py"


use rule fit_seeds as fit_seeds_on_gpu with:
    wildcard_constraints:
        scorer=study.on_gpu(),


ruleorder: fit_seeds_on_gpu > fit_seeds


rule score:
    """Apply every seed's scorer to the test sets."""
    input:
        models=lambda w: study.fitted(**w),
        pairs=lambda w: expand(
            study.pairs_for(TEST_PAIRS, w.scorer), dataset=study.scored(**w), **w
        ),
    output:
        out=f"{SCORER}/risks.safetensors",
    log:
        f"{LOGS}/score/{{linker}}-{{source}}-{{scorer}}.log",
    benchmark:
        f"{COSTS}/score/{{linker}}-{{source}}-{{scorer}}.tsv"
    conda:
        lambda w: study.scoring_env(w.scorer)
    resources:
        **needs(2000, 30),
    params:
        code=lambda w: code("score", study.scorer_module(w.scorer)),
        plugins=FITTING["plugins"],
        targets=lambda w: study.scored(**w),
    script:
        "../workflow/scripts/rule_score.py"


rule evaluate:
    """Compare the risks with the test labels: AUROC, its bootstrap, and the curves."""
    input:
        risks=f"{SCORER}/risks.safetensors",
        predictions=lambda w: [
            linkers.predictions(w.linker, w.source, target) for target in study.scored(**w)
        ],
        labels=lambda w: [
            linkers.labels(w.linker, w.source, target) for target in study.scored(**w)
        ],
    output:
        out=f"{SCORER}/evaluation.safetensors",
    log:
        f"{LOGS}/evaluate/{{linker}}-{{source}}-{{scorer}}.log",
    benchmark:
        f"{COSTS}/evaluate/{{linker}}-{{source}}-{{scorer}}.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("evaluate"),
        linker=lambda w: w.linker,
        source=lambda w: w.source,
        method=lambda w: w.scorer,
        targets=lambda w: study.scored(**w),
        draws=settings["bootstrap"],
        subsets=lambda w: w.source in study.folds,
    script:
        "../workflow/scripts/rule_evaluate.py"


rule scores:
    """List every test mention's risk by method and seed."""
    input:
        risks=expand(
            f"{WORK}/{study.linker}/{{{{source}}}}/{{m}}/risks.safetensors",
            m=study.methods("main"),
        ),
        predictions=lambda w: linkers.predictions(study.linker, **w),
        labels=lambda w: linkers.labels(study.linker, **w),
    output:
        out=f"{OUT}/scores/{{source}}/{{dataset}}.parquet",
    log:
        f"{LOGS}/scores/{{source}}-{{dataset}}.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("scores"),
        linker=study.linker,
        methods=study.methods("main"),
        target=lambda w: w.dataset,
    script:
        "../workflow/scripts/rule_scores.py"
