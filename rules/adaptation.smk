# Adapts the linker to each unlabelled test set (section 5). Every size and seed has its own linker,
# rules and risk model.

ADAPTER = settings["adaptation"]["scorer"]
ADAPTER_EVIDENCE = study.pairs_for(EVIDENCE, ADAPTER)
ADAPTATION = {
    "plugins": study.plugins(ADAPTER),
    "kind": study.scorers[ADAPTER]["kind"],
    "settings": study.scorer_settings(ADAPTER),
    "rule_settings": study.rule_sets.get(study.scorers[ADAPTER]["rules"]),
    "recipe": settings["adaptation"]["recipe"],
    "device": settings["device"],
}
RIVAL = ADAPTATION["recipe"] | settings["adaptation"]["rival"]
ADAPTED = expand(
    f"{RUN}/adapted/{{percent}}-{{seed}}.safetensors",
    linker=study.linker,
    source=study.sources,
    percent=settings["adaptation"]["percents"],
    seed=study.adaptation_seeds(),
)
# LearnRisk's recipe refits the risk model in every epoch, so only the study's own linker gets it.
ADAPTED_BY_RIVAL = expand(
    f"{RUN}/rival/100-0.safetensors", linker=study.linker, source=study.sources
)


rule tune_adaptation:
    """Choose a second recipe on the source's validation documents."""
    input:
        linker=f"{RUN}/linkers/100-0.safetensors",
        workload=f"{WORK}/workloads/{{source}}.safetensors",
        evidence=ADAPTER_EVIDENCE.format(dataset="{source}"),
        tuning=lambda w: study.tuning_of(w.linker, w.source, ADAPTER),
    output:
        out=f"{RUN}/adapted/tuning.json",
    log:
        f"{LOGS}/tune_adaptation/{{linker}}-{{source}}.log",
    benchmark:
        f"{COSTS}/tune_adaptation/{{linker}}-{{source}}.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(4000, 120),
        gpu=study.gpus(),
    params:
        **ADAPTATION,
        code=lambda w: code(
            "tune_adaptation", study.linker_module(w.linker), study.scorer_module(ADAPTER)
        ),
        grid=settings["adaptation"]["grid"],
    script:
        "../workflow/scripts/rule_tune_adaptation.py"


rule adapt:
    """Adapt with the paper's recipe, with two controls, and with the tuned recipe."""
    input:
        linker=f"{RUN}/linkers/{{percent}}-{{seed}}.safetensors",
        workloads=expand(WORKLOAD, dataset=study.targets),
        evidence=expand(ADAPTER_EVIDENCE, dataset=study.targets),
        tuned_recipe=f"{RUN}/adapted/tuning.json",
        tuning=lambda w: study.tuning_of(w.linker, w.source, ADAPTER),
    output:
        out=f"{RUN}/adapted/{{percent}}-{{seed}}.safetensors",
    log:
        f"{LOGS}/adapt/{{linker}}-{{source}}-{{percent}}-{{seed}}.log",
    benchmark:
        f"{COSTS}/adapt/{{linker}}-{{source}}-{{percent}}-{{seed}}.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(4000, 120),
        gpu=study.gpus(),
    params:
        **ADAPTATION,
        code=lambda w: code("adapt", study.linker_module(w.linker), study.scorer_module(ADAPTER)),
        source=lambda w: w.source,
        targets=study.targets,
        linker_name=lambda w: w.linker,
        percent=lambda w: int(w.percent),
        seed=lambda w: int(w.seed),
        recipe_name="paper",
        controls=["random", "margin"],
    script:
        "../workflow/scripts/rule_adapt.py"


use rule tune_adaptation as tune_rival with:
    output:
        out=f"{RUN}/rival/tuning.json",
    log:
        f"{LOGS}/tune_rival/{{linker}}-{{source}}.log",
    benchmark:
        f"{COSTS}/tune_rival/{{linker}}-{{source}}.tsv"
    params:
        recipe=RIVAL,


use rule adapt as adapt_by_rival with:
    input:
        linker=rules.adapt.input.linker,
        workloads=rules.adapt.input.workloads,
        evidence=rules.adapt.input.evidence,
        tuned_recipe=f"{RUN}/rival/tuning.json",
        tuning=lambda w: study.tuning_of(w.linker, w.source, ADAPTER),
    output:
        out=f"{RUN}/rival/{{percent}}-{{seed}}.safetensors",
    log:
        f"{LOGS}/adapt_by_rival/{{linker}}-{{source}}-{{percent}}-{{seed}}.log",
    benchmark:
        f"{COSTS}/adapt_by_rival/{{linker}}-{{source}}-{{percent}}-{{seed}}.tsv"
    params:
        recipe=RIVAL,
        recipe_name="learnrisk",
        controls=[],
