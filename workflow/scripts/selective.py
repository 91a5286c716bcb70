from job import run

from kbrisk.reporting.auroc import selective

run(snakemake, selective)
