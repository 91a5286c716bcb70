# Fills in the manual's figures from docs/results/. Force these rules when that folder has changed.


rule readme:
    """Fill in the README's figures and verdicts."""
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
