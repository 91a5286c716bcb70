from job import run

from kbrisk.reporting.auroc import by_linker

run(snakemake, by_linker)
