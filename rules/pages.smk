# Fills in the manual from docs/results/ and from the code. After a change to either, run:
#   snakemake pages --cores 1 --forceall

from planning.reference import config_reference, targets_reference


rule readme:
    """Fill in the README's figures."""
    input:
        requested_references,
        template="docs/readme.md.jinja",
    output:
        out="README.md",
    log:
        "results/pages/readme.log",
    localrule: True
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("page"),
        folder="docs/results",
    script:
        "../workflow/scripts/rule_page.py"


use rule readme as speed_page with:
    input:
        requested_references,
        template="docs/speed.md.jinja",
    output:
        out="docs/speed.md",
    log:
        "results/pages/speed_page.log",


use rule readme as commands_page with:
    input:
        template="docs/commands.md.jinja",
    output:
        out="docs/commands.md",
    log:
        "results/pages/commands_page.log",


use rule readme as tutorial_page with:
    input:
        requested_references,
        template="docs/reproduce.md.jinja",
    output:
        out="docs/reproduce.md",
    log:
        "results/pages/tutorial_page.log",


use rule readme as targets_page with:
    input:
        template="docs/workflow.md.jinja",
    output:
        out="docs/workflow.md",
    log:
        "results/pages/targets_page.log",
    params:
        reference=lambda w: targets_reference(),


use rule readme as config_page with:
    input:
        template="docs/config.md.jinja",
    output:
        out="config/README.md",
    log:
        "results/pages/config_page.log",
    params:
        reference=lambda w: config_reference(study.registries),


rule chain:
    """Draw the steps from a dump to Table 2."""
    output:
        out="docs/chain.png",
    log:
        "results/pages/chain.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("chain"),
    script:
        "../workflow/scripts/rule_chain.py"


rule pages:
    """Every page and picture of the manual that a rule writes."""
    input:
        rules.readme.output,
        rules.speed_page.output,
        rules.commands_page.output,
        rules.tutorial_page.output,
        rules.targets_page.output,
        rules.config_page.output,
        rules.chain.output,
