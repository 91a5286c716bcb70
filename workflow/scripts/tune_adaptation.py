from job import run

from kbrisk.risk.adaptation import tune_adaptation

run(snakemake, tune_adaptation)
