from job import run

from kbrisk.risk.measure import measure_dataset

run(snakemake, measure_dataset)
