from job import run

from kbrisk.reporting.auroc import in_distribution

run(snakemake, in_distribution)
