# Snakemake loads this by itself, from beside the Snakefile.
rerun-incomplete: true  # a killed run resumes
scheduler: greedy  # the default solver is slow on a thousand small jobs
