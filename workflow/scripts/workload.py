from job import run

from kbrisk.linkers.prepare import prepare_dataset

run(snakemake, prepare_dataset)
