# Times the tuned stages beside their peers. It belongs to no study. Each job takes all cores, so
# that nothing else runs beside it, but computes on one thread.



rule speed:
    """Each stage and its peer, on the same input."""
    output:
        out="results/speed.csv",
    log:
        "results/speed/speed.log",
    threads: workflow.cores
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(8000, 60),
    params:
        code=code("speed"),
    script:
        "../workflow/scripts/speed.py"


rule speed_scaling:
    """Time and memory at one and ten times the input."""
    output:
        out="results/scaling.csv",
    log:
        "results/speed/speed_scaling.log",
    threads: workflow.cores
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(8000, 60),
    params:
        code=code("speed_scaling"),
    script:
        "../workflow/scripts/speed_scaling.py"

