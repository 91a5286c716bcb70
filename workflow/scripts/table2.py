from job import run

from kbrisk.reporting.auroc import out_of_distribution

run(snakemake, out_of_distribution)
