from job import run

from kbrisk.datasets.load import store_dataset

run(snakemake, store_dataset)
