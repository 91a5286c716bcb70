from kbrisk_job import run

from kbrisk.study.pretraining.opinions import write_opinions

run(snakemake, write_opinions)
