from job import run

from kbrisk.risk.adaptation import adapt_to_targets

run(snakemake, adapt_to_targets)
