from kbrisk_job import run

from kbrisk.risk.experiment import fit_seeds

run(snakemake, fit_seeds)
